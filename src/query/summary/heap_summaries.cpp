#include "query/summary/heap_summaries.hpp"

#include "query/seek/live_blocks.hpp"
#include "query/seek/rows.hpp"

namespace memreel::query {
namespace {

// Finding what a heap is carved from costs a scan of the live blocks, so it is done for the largest only.
constexpr size_t kHeapsTraced = 16;

HeapId outer_heap(const store::Trace& trace, const HeapSummary& summary) {
    const Catalog& catalog = trace.catalog();
    const Block inner = row_at(trace, summary.peak_step).block;
    std::optional<Block> nearest;
    const BlockFilter filter{.heaps = HeapSelection(trace, ""), .addresses = Range::sized(inner.address, 1)};
    for_each_live_block(trace, summary.peak_step, filter, [&](std::span<const Block> blocks) {
        for (const Block& block : blocks) {
            if (catalog[block.site].heap == summary.heap || block.end() < inner.end()) continue;
            if (!nearest || block.placed > nearest->placed) nearest = block;
        }
    });
    return nearest ? catalog[nearest->site].heap : HeapId::kNone;
}

bool may_be_carved(const Catalog& catalog, const HeapSummary& summary) {
    const Heap& heap = catalog[summary.heap];
    const auto counted = std::ranges::count_if(std::span(catalog.heaps).subspan(1), &Heap::counts_in_totals);
    return summary.peak_bytes > 0 && counted > 1 && heap.counts_in_totals() &&
           heap.kind != HeapKind::kMalloc && heap.kind != HeapKind::kPython;
}

}  // namespace

std::vector<HeapSummary> summarize_heaps(const store::Trace& trace, const HeapSelection& heaps,
                                         const HeapLevels& levels, std::span<const SiteTotal> end_totals,
                                         size_t dated) {
    const Catalog& catalog = trace.catalog();
    std::vector<HeapSummary> all(catalog.heaps.size());
    for (const HeapId heap : heaps.heaps())
        all[index_of(heap)] = {heap, levels.peak(heap), levels.peak_step(heap)};
    for (size_t site = 0; site < end_totals.size(); ++site)
        all[index_of(catalog.sites[site].heap)].end += end_totals[site];
    trace.for_each_note({NoteKind::kHeapDestroy, NoteKind::kHeapReset}, [&](const Note& note) {
        HeapSummary& summary = all[index_of(note.heap)];
        (note.kind == NoteKind::kHeapReset ? summary.reset_blocks : summary.destroyed_blocks) += note.count;
        if (note.kind == NoteKind::kHeapDestroy) summary.destroyed_bytes += note.size;
    });
    std::erase_if(all, [](const HeapSummary& summary) {
        return summary.heap == HeapId::kNone || (summary.end.allocations == 0 && summary.peak_bytes == 0);
    });

    std::ranges::stable_sort(all, {}, [](const HeapSummary& summary) {
        return std::pair(~summary.peak_bytes, summary.peak_step);
    });
    std::vector<HeapSummary*> to_date;
    for (HeapSummary& summary : std::span(all).first(std::min(all.size(), dated))) {
        if (summary.peak_bytes > 0) to_date.push_back(&summary);
    }
    // In this order no chunk is decoded twice.
    std::ranges::sort(to_date, {}, &HeapSummary::peak_step);
    for (HeapSummary* summary : to_date) summary->peak_time = row_at(trace, summary->peak_step).time;
    for (HeapSummary& summary : std::span(all).first(std::min(all.size(), kHeapsTraced))) {
        if (may_be_carved(catalog, summary)) summary.carved_from = outer_heap(trace, summary);
    }
    const DroppedSites dropped = trace.dropped_sites();
    for (HeapSummary& summary : all) {
        for (const DroppedSites::HeapPeak& peak : dropped.heap_peaks) {
            if (catalog[peak.site].heap != summary.heap || peak.bytes < summary.peak_bytes) continue;
            summary.peak_bytes = peak.bytes;
            summary.peak_time = peak.time;
        }
    }
    return all;
}

}  // namespace memreel::query
