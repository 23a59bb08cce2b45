#include "query/check/usage.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "base/format.hpp"
#include "query/check/peak_shares.hpp"
#include "query/graph/leaks.hpp"
#include "query/processes/processes.hpp"
#include "query/resident/resident_samples.hpp"
#include "query/resident/uncounted.hpp"
#include "query/seek/moment.hpp"
#include "query/sites/runtime_blocks.hpp"
#include "query/summary/anomalies.hpp"
#include "query/summary/coverage.hpp"
#include "query/summary/ending.hpp"

namespace memreel::query {
namespace {

EndKind end_kind(const store::Trace& trace) { return trace.ending().value_or(Ending{}).kind; }

// This and the next two fill in the figures of the last process.
void add_usage(Usage& usage, const store::Trace& trace, const HeapSelection& heaps, const FrameRules& frames,
               const PeakShare& peak) {
    usage.processes.back().peak.add(trace, peak.totals(trace, heaps), &SiteTotal::live_bytes, frames);
    std::vector<SiteTotal> at_end = selected_totals(trace, heaps, end_of(trace).step);
    usage.processes.back().allocations.add(trace, at_end, &SiteTotal::allocations, frames);
    // No program frees its memory before an exec, and LeakSanitizer does not look then either.
    if (end_kind(trace) == EndKind::kExec) return;
    suppress(trace, usage.suppressions, at_end);
    usage.runtime_bytes += remove_runtime_blocks(trace, at_end);
    usage.processes.back().leaked.add(trace, at_end, &SiteTotal::live_bytes, frames);
}

// False if the trace has no snapshot.
bool add_lost(Usage& usage, const store::Trace& trace, const HeapSelection& heaps, const FrameRules& frames) {
    const store::SnapshotList list = store::list_snapshots(trace);
    if (list.taken.empty()) {
        const bool is_usual = list.failed.empty() && trace.process().start == StartKind::kFork;
        if (end_kind(trace) == EndKind::kExec) return false;
        if (is_usual)
            usage.remarks.push_back(
                {"A forked child is checked for lost blocks only if recorded with --snapshot exit",
                 trace.path()});
        if (!is_usual)
            usage.gaps.push_back(
                {"There is no snapshot", trace.path() + ": " + why_no_snapshot(trace, list)});
        return false;
    }
    const ChosenSnapshot last = choose_snapshot(trace, std::nullopt, DefaultSnapshot::kLast);
    if (last.snapshot.trigger != SnapshotTrigger::kExit && last.snapshot.trigger != SnapshotTrigger::kDetach)
        usage.remarks.push_back({"Blocks that were lost after the last snapshot are not counted",
                                 trace.path() + ": it is " + describe_trigger(last.snapshot)});
    for (const std::string& caveat : last.caveats) usage.remarks.push_back({"In the snapshot", caveat});
    usage.processes.back().lost.add(trace,
                                    lost_totals(trace, last.snapshot, heaps, usage.lost_suppressions).by_head,
                                    &SiteTotal::live_bytes, frames);
    return true;
}

// False if the trace has no reading of resident memory.
bool add_resident(Usage& usage, const store::Trace& trace) {
    if (trace.resident_levels().empty()) {
        usage.remarks.push_back({"Its resident memory was never measured", trace.path()});
        return false;
    }
    // A process that was killed early has readings, and no sample with the kernel's high-water mark.
    usage.processes.back().resident.total =
        trace.residency().empty() ? std::ranges::max(trace.resident_levels(), {}, &ResidentLevel::bytes).bytes
                                  : peak_resident_bytes(trace);
    return true;
}

void sum_up_processes(Usage& usage, bool each_process) {
    uint64_t highest_peak = 0;
    for (const ProcessUsage& process : usage.processes) {
        for (const auto figure : {&Figures::peak, &Figures::leaked, &Figures::allocations, &Figures::lost})
            usage.*figure += process.*figure;
        highest_peak = std::max(highest_peak, process.peak.total);
        usage.resident.total = std::max(usage.resident.total, process.resident.total);
    }
    // The peaks of single processes need not coincide, so their sum would mean nothing.
    if (each_process) usage.peak = {highest_peak};
    std::ranges::stable_partition(
        usage.processes, [&](const ProcessUsage& process) { return process.label.trace == usage.path; });
}

// A budget for a custom heap or for `mmap` does not depend on seeing malloc.
bool is_about_malloc(const UsageQuestion& question) {
    return question.heap.empty() || question.heap == "malloc";
}

// Says what one trace does not show. It is a gap if the budgets would pass on memory that nobody saw.
void add_blind_spots(Usage& usage, const store::Trace& trace, const UsageQuestion& question) {
    if (const std::string why = why_incomplete(trace); !why.empty())
        usage.gaps.push_back({"The trace is incomplete", trace.path() + ": " + why});
    const std::pair<CaveatKind, bool> is_gap[] = {
        {CaveatKind::kMallocNotSeen, is_about_malloc(question)},
        {CaveatKind::kMissedProcess, !question.no_children},
        {CaveatKind::kUnrecordableProgram, !question.no_children && question.strict},
        {CaveatKind::kOther, false}};
    for (const auto& [kind, gap] : is_gap) {
        for (std::string& caveat : caveats_of(trace, kind))
            (gap ? usage.gaps : usage.remarks).push_back({"Not seen", std::move(caveat)});
    }
    if (std::string sentence = is_about_malloc(question) ? describe_uncounted_memory(trace) : "";
        !sentence.empty()) {
        usage.remarks.push_back({std::move(sentence), trace.path()});
    }
    if (trace.dropped())
        usage.remarks.push_back(
            {"The start was dropped, but its peak and its allocations are counted", trace.path()});
    if (end_kind(trace) == EndKind::kSignal)
        usage.remarks.push_back({"The program was " + describe_ending(trace), trace.path()});
}

void add_anomalies(Usage& usage, const store::Trace& trace, const HeapSelection& heaps,
                   const FrameRules& rules) {
    if (trace.count_notes({NoteKind::kAnomaly}) == 0) return;
    SiteNames names(trace, rules.wrappers);
    const store::FrameConverter& frames = trace.frames();
    for (const AnomalyGroup& group : group_anomalies(trace, heaps, names)) {
        const store::Location site = names.allocation_site(group.first.stack);
        usage.anomalies.push_back({std::string(describe_anomaly(group.first)), group.count,
                                   frames[site.function], frames[site.file], site.line, trace.path()});
    }
}

// A thousand workers would otherwise have the same caveat a thousand times.
void drop_repeats(std::vector<Remark>& remarks) {
    std::set<Remark> seen;
    std::erase_if(remarks, [&](const Remark& remark) { return !seen.insert(remark).second; });
}

}  // namespace

Usage usage_of(const store::Trace& first, const UsageQuestion& question, const Progress& progress) {
    Usage usage{.path = first.path(),
                .suppressions = question.suppressions,
                .lost_suppressions = question.suppressions};
    const ProcessFamily family = question.no_children ? ProcessFamily() : descendants_of(first, progress);
    const size_t traces = usage.traces = std::max<size_t>(family.images.size(), 1);
    if (family.missing != 0)
        usage.gaps.push_back(
            {describe_missing(family) + "; --no-children checks one trace alone", usage.path});
    for (const std::string& problem : family.problems)
        usage.gaps.push_back({"A trace that may belong to the recording cannot be read", problem});

    PeakShares peak;
    const bool has_combined_peak = traces > 1 && !question.each_process;
    if (has_combined_peak) {
        peak = shares_of_combined_peak(family, question.heap, progress);
        if (peak.is_upper_bound)
            usage.remarks.push_back(
                {"The peak is the sum of several that were dropped, and may be too high", usage.path});
    } else if (traces == 1 && has_children(first) && family.missing == 0) {
        usage.remarks.push_back({question.no_children
                                     ? "The processes or programs that it started are not counted"
                                     : "It started processes or programs of which no trace was found",
                                 usage.path});
    }

    bool has_heap = false;
    bool has_snapshot = false;
    bool has_resident = false;
    for (size_t index = 0; index < traces; ++index) {
        std::optional<store::Trace> other;
        if (traces > 1 && family.images[index].path != first.path())
            other.emplace(family.images[index].open());
        const store::Trace& trace = other ? *other : first;
        add_blind_spots(usage, trace, question);
        usage.processes.emplace_back().label = ProcessLabel::of(trace);
        if (question.wants_resident && add_resident(usage, trace)) has_resident = true;
        const std::optional<HeapSelection> heaps = find_heaps(trace, question.heap);
        if (!heaps) continue;
        has_heap = true;
        add_usage(usage, trace, *heaps, question.frames,
                  has_combined_peak ? peak.by_image[index] : PeakShare::of(trace, *heaps));
        if (question.wants_lost && add_lost(usage, trace, *heaps, question.frames)) has_snapshot = true;
        add_anomalies(usage, trace, *heaps, question.frames);
        report_progress(progress, index, traces);
    }
    sum_up_processes(usage, question.each_process);
    if (question.wants_resident && !has_resident)
        throw Error("--max-rss needs a sample of resident memory, and {} has none: {}", first.path(),
                    why_no_residency(first));
    if (question.wants_lost && has_heap && !has_snapshot)
        throw Error("--max-lost needs a snapshot, and {} has none: {}", first.path(),
                    why_no_snapshot(first, store::list_snapshots(first)));
    if (const uint64_t gap = first.process().sample_gap; gap != 0)
        usage.remarks.push_back(
            {"The figures are estimates, from a sample every " + format_bytes(gap), usage.path});
    drop_repeats(usage.gaps);
    drop_repeats(usage.remarks);

    try {
        if (!has_heap) std::ignore = HeapSelection(first, question.heap);
    } catch (const Error& error) {
        usage.heap_problem = error.what();
    }
    return usage;
}

}  // namespace memreel::query
