#include "query/summary/selected_levels.hpp"

#include <algorithm>

#include "query/seek/rows.hpp"

namespace memreel::query {

SelectedLevels levels_of(const store::Trace& trace, const BlockSelection& selection,
                         const TimeColumns& columns, const Progress& progress) {
    const Catalog& catalog = trace.catalog();
    SelectedLevels levels{.heaps = std::vector<HeapSummary>(catalog.heaps.size())};
    const Step begin = std::max(selection.filter().since, start_of(trace).step);
    const Step end = std::min(selection.filter().until, end_of(trace).step);
    levels.peak = at_step(trace, begin);
    uint64_t total = 0;
    const std::vector<SiteTotal> at_begin = SelectedTotals(trace, selection).live_at(begin);
    for (size_t site = 0; site < at_begin.size(); ++site) {
        HeapSummary& heap = levels.heaps[index_of(catalog.sites[site].heap)];
        heap.peak_bytes = heap.end.live_bytes += at_begin[site].live_bytes;
        heap.peak_time = levels.peak.time;
        total += at_begin[site].live_bytes;
    }

    // Levels count only between events. Within one, a block may be gone and not yet be replaced.
    uint64_t settled = total;
    uint64_t most = total;
    Step most_step = begin;
    Ticks column_end = 0;
    const auto replay = [&](const Row& row, Step step) {
        if (row.kind == RowKind::kNote || !selection.contains(row.block)) {
            if (!completes_event(row.kind) || total == settled) return;
        } else {
            HeapSummary& heap = levels.heaps[index_of(catalog[row.block.site].heap)];
            heap.end.apply(row.kind, row.block);
            total += begins_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes();
            if (!completes_event(row.kind)) return;
            if (heap.end.live_bytes > heap.peak_bytes)
                heap = {{}, heap.end.live_bytes, step, row.time, heap.end};
        }
        while (levels.columns.size() < columns.count && (levels.columns.empty() || row.time > column_end)) {
            column_end = columns.last_time_of(levels.columns.size());
            levels.columns.push_back(settled);
        }
        settled = total;
        if (!levels.columns.empty()) levels.columns.back() = std::max(levels.columns.back(), total);
        if (total > most) std::tie(most, most_step) = std::pair(total, step + 1);
    };
    for_each_row(trace, begin, end, replay, progress);
    levels.columns.resize(columns.count, settled);
    levels.peak = at_step(trace, most_step);

    for (size_t heap = 0; heap < levels.heaps.size(); ++heap)
        levels.heaps[heap].heap = static_cast<HeapId>(heap);
    std::erase_if(levels.heaps,
                  [](const HeapSummary& heap) { return heap.peak_bytes == 0 && heap.end.allocations == 0; });
    std::ranges::stable_sort(levels.heaps, std::greater(), &HeapSummary::peak_bytes);
    return levels;
}

Moment peak_of(const store::Trace& trace, const BlockSelection& selection) {
    if (selection.has_whole_heaps()) return peak_of(trace, selection.filter().heaps);
    return levels_of(trace, selection, {.count = 0}).peak;
}

}  // namespace memreel::query
