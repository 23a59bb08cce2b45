#include "query/check/usage.hpp"

#include <absl/container/flat_hash_set.h>

#include "query/summary/overview.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "query/processes/processes.hpp"
#include "query/seek/moment.hpp"
#include "query/sites/runtime_blocks.hpp"

namespace memreel::cli {
namespace {

// The trace itself, and those of the programs and processes that came from it.
query::ProcessFamily descendants_of(const store::Trace& trace, const query::Progress& progress) {
    query::ProcessFamily family = query::family_of(trace, progress);
    const Process& own = trace.process();
    if (own.start == StartKind::kLaunch) return family;
    absl::flat_hash_set<uint32_t> pids{own.pid};
    std::vector<query::ProcessImage> kept;
    for (query::ProcessImage& image : family.images) {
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

}  // namespace

Usage::Usage(const TraceArgument& argument, const UsageOptions& options)
    : path(argument.path), rules(options.rules) {
    const store::Trace first(argument.storage());
    ProgressBar bar("Reading traces");
    const query::ProcessFamily family =
        options.no_children ? query::ProcessFamily() : descendants_of(first, std::ref(bar));
    for (const std::string& problem : family.problems)
        gaps.push_back({"A trace that may belong to the recording cannot be read", problem});
    traces = std::max<size_t>(family.images.size(), 1);

    std::vector<std::optional<Step>> peak_steps(traces);
    if (traces > 1) {
        for (const auto& share : query::combined_peak(family, std::ref(bar), options.heap).running)
            peak_steps[share.image] = share.step;
    } else if (first.count_notes({NoteKind::kFork, NoteKind::kExec}) > 0) {
        remarks.push_back({options.no_children
                               ? "The processes or programs that it started are not counted"
                               : "It started processes or programs of which no trace was found",
                           path});
    }

    bool has_heap = false;
    for (size_t index = 0; index < traces; ++index) {
        std::optional<store::Trace> other;
        if (traces > 1 && family.images[index].path != first.path()) other.emplace(family.images[index].path);
        const store::Trace& trace = other ? *other : first;
        if (const std::string why = why_incomplete(trace); !why.empty())
            gaps.push_back({"The trace is incomplete", trace.path() + ": " + why});
        for (const std::string& caveat : trace.caveats()) remarks.push_back({"Not seen", caveat});
        if (end_kind(trace) == EndKind::kSignal)
            remarks.push_back({"The program was " + query::describe_ending(trace), trace.path()});

        const std::optional<query::HeapSelection> heaps = query::find_heaps(trace, options.heap);
        if (!heaps) continue;
        has_heap = true;
        add(trace, *heaps, options.frames,
            traces > 1 ? peak_steps[index] : query::peak_of(trace, *heaps).step);
        bar(static_cast<double>(index) / static_cast<double>(traces));
    }
    if (const uint64_t gap = first.process().sample_gap; gap != 0)
        remarks.push_back({"The figures are estimates, from a sample every " + format_bytes(gap), path});
    try {
        if (!has_heap) std::ignore = query::HeapSelection(first, options.heap);
    } catch (const Error& error) {
        heap_problem = error.what();
    }
}

void Usage::add(const store::Trace& trace, const query::HeapSelection& heaps, const query::FrameRules& frames,
                std::optional<Step> peak_step) {
    if (peak_step)
        peak.add(trace, query::selected_totals(trace, heaps, *peak_step), &SiteTotal::live_bytes, frames);
    std::vector<SiteTotal> at_end = query::selected_totals(trace, heaps, query::end_of(trace).step);
    allocations.add(trace, at_end, &SiteTotal::allocations, frames);
    // No program frees its memory before an exec, and LeakSanitizer does not look then either.
    if (end_kind(trace) == EndKind::kExec) return;
    query::suppress(trace, rules, at_end);
    runtime_bytes += query::remove_runtime_blocks(trace, at_end);
    leaked.add(trace, at_end, &SiteTotal::live_bytes, frames);
}

}  // namespace memreel::cli
