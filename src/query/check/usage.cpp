#include "query/check/usage.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "base/format.hpp"
#include "query/graph/leaks.hpp"
#include "query/processes/processes.hpp"
#include "query/seek/moment.hpp"
#include "query/sites/runtime_blocks.hpp"
#include "query/summary/coverage.hpp"
#include "query/summary/ending.hpp"

namespace memreel::query {
namespace {

// The trace itself, and those of the programs and processes that came from it.
ProcessFamily descendants_of(const store::Trace& trace, const Progress& progress) {
    ProcessFamily family = family_of(trace, progress);
    const Process& own = trace.process();
    if (own.start == StartKind::kLaunch) return family;
    absl::flat_hash_set<uint32_t> pids{own.pid};
    std::vector<ProcessImage> kept;
    for (ProcessImage& image : family.images) {
        const Process& process = image.process;
        if (process.start_ticks < own.start_ticks) continue;
        if (!pids.contains(process.pid) && !pids.contains(process.parent_pid)) continue;
        pids.insert(process.pid);
        kept.push_back(std::move(image));
    }
    family.images = std::move(kept);
    return family;
}

EndKind end_kind(const store::Trace& trace) { return trace.ending().value_or(Ending{}).kind; }

void add_usage(Usage& usage, const store::Trace& trace, const HeapSelection& heaps, const FrameRules& frames,
               std::optional<Step> peak_step) {
    if (peak_step)
        usage.peak.add(trace, selected_totals(trace, heaps, *peak_step), &SiteTotal::live_bytes, frames);
    std::vector<SiteTotal> at_end = selected_totals(trace, heaps, end_of(trace).step);
    usage.allocations.add(trace, at_end, &SiteTotal::allocations, frames);
    // No program frees its memory before an exec, and LeakSanitizer does not look then either.
    if (end_kind(trace) == EndKind::kExec) return;
    suppress(trace, usage.suppressions, at_end);
    usage.runtime_bytes += remove_runtime_blocks(trace, at_end);
    usage.leaked.add(trace, at_end, &SiteTotal::live_bytes, frames);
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
    if (last.snapshot.trigger != SnapshotTrigger::kExit)
        usage.remarks.push_back({"Blocks that were lost after the last snapshot are not counted",
                                 trace.path() + ": it is " + describe_trigger(last.snapshot)});
    for (const std::string& caveat : last.caveats) usage.remarks.push_back({"In the snapshot", caveat});
    usage.lost.add(trace, lost_totals(trace, last.snapshot, heaps, usage.lost_suppressions).by_head,
                   &SiteTotal::live_bytes, frames);
    return true;
}

}  // namespace

Usage usage_of(const store::Trace& first, const UsageQuestion& question, const Progress& progress) {
    Usage usage{.path = first.path(),
                .suppressions = question.suppressions,
                .lost_suppressions = question.suppressions};
    const ProcessFamily family = question.no_children ? ProcessFamily() : descendants_of(first, progress);
    for (const std::string& problem : family.problems)
        usage.gaps.push_back({"A trace that may belong to the recording cannot be read", problem});
    const size_t traces = usage.traces = std::max<size_t>(family.images.size(), 1);

    std::vector<std::optional<Step>> peak_steps(traces);
    if (traces > 1) {
        for (const auto& share : combined_peak(family, progress, question.heap).running)
            peak_steps[share.image] = share.step;
    } else if (first.count_notes({NoteKind::kFork, NoteKind::kExec}) > 0) {
        usage.remarks.push_back({question.no_children
                                     ? "The processes or programs that it started are not counted"
                                     : "It started processes or programs of which no trace was found",
                                 usage.path});
    }

    bool has_heap = false;
    bool has_snapshot = false;
    for (size_t index = 0; index < traces; ++index) {
        std::optional<store::Trace> other;
        if (traces > 1 && family.images[index].path != first.path()) other.emplace(family.images[index].path);
        const store::Trace& trace = other ? *other : first;
        if (const std::string why = why_incomplete(trace); !why.empty())
            usage.gaps.push_back({"The trace is incomplete", trace.path() + ": " + why});
        for (const std::string& caveat : trace.caveats()) usage.remarks.push_back({"Not seen", caveat});
        if (end_kind(trace) == EndKind::kSignal)
            usage.remarks.push_back({"The program was " + describe_ending(trace), trace.path()});

        const std::optional<HeapSelection> heaps = find_heaps(trace, question.heap);
        if (!heaps) continue;
        has_heap = true;
        add_usage(usage, trace, *heaps, question.frames,
                  traces > 1 ? peak_steps[index] : peak_of(trace, *heaps).step);
        if (question.wants_lost && add_lost(usage, trace, *heaps, question.frames)) has_snapshot = true;
        report_progress(progress, index, traces);
    }
    if (question.wants_lost && has_heap && !has_snapshot)
        throw Error("--max-lost needs a snapshot, and {} has none: {}", first.path(),
                    why_no_snapshot(first, store::list_snapshots(first)));
    if (const uint64_t gap = first.process().sample_gap; gap != 0)
        usage.remarks.push_back(
            {"The figures are estimates, from a sample every " + format_bytes(gap), usage.path});
    try {
        if (!has_heap) std::ignore = HeapSelection(first, question.heap);
    } catch (const Error& error) {
        usage.heap_problem = error.what();
    }
    return usage;
}

}  // namespace memreel::query
