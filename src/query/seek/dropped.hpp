#pragma once

// What is still known of the part of a run that `--keep-time` or `--keep-size` has dropped.

#include <optional>
#include <string>

#include "query/seek/heap_selection.hpp"

namespace memreel::query {

struct DroppedPeak {
    uint64_t bytes = 0;
    Ticks time = 0;
    // The live figures, by SiteId. The largest sites are named only for the peak of all heaps together.
    std::vector<SiteTotal> totals;
};

// The most that the heaps held before the first kept instant. Nothing if the trace has its start.
std::optional<DroppedPeak> dropped_peak(const store::Trace& trace, const HeapSelection& heaps);
// The same, if it is above all that the heaps held later.
std::optional<DroppedPeak> higher_dropped_peak(const store::Trace& trace, const HeapSelection& heaps);

// Adds the allocations that are in no row to `totals`, which is indexed by SiteId.
void add_dropped_allocations(const store::Trace& trace, const HeapSelection& heaps,
                             std::span<SiteTotal> totals);

// What it means for an answer that the start is dropped, as a clause. Empty if it is not.
std::string describe_dropped(const store::Trace& trace);

}  // namespace memreel::query
