#pragma once

#include "query/seek/heap_selection.hpp"
#include "query/timeline/timeline.hpp"

namespace memreel::query {

struct HeapSummary {
    HeapId heap{};
    uint64_t peak_bytes = 0;
    Step peak_step = 0;  // the row after which the peak held
    Ticks peak_time = 0;
    SiteTotal end;
    // Of the blocks that were never freed, but ended when the heap was destroyed or reset.
    uint64_t destroyed_blocks = 0;
    uint64_t destroyed_bytes = 0;
    uint64_t reset_blocks = 0;
    // The heap with a block that contained this heap's newest block at its peak, as malloc contains a pool.
    // It is looked up only for the largest heaps.
    HeapId carved_from = HeapId::kNone;
};

// The selected heaps that were used, largest peak first. `end_totals` is indexed by SiteId.
// The time of a peak costs a chunk, and a program may have a heap for each request, so only the first `dated`
// get one.
std::vector<HeapSummary> summarize_heaps(const store::Trace& trace, const HeapSelection& heaps,
                                         const HeapLevels& levels, std::span<const SiteTotal> end_totals,
                                         size_t dated);

}  // namespace memreel::query
