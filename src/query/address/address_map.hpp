#pragma once

#include "query/address/occupancy.hpp"
#include "query/seek/live_blocks.hpp"

namespace memreel::query {

struct MapRange : Occupancy {
    HeapId heap{};
    std::string name;              // of the reservation, or else of the heap
    bool inferred = false;         // from blocks, where the program has declared no core or reservation
    SiteId first_site{};           // of the first block, if inferred
    uint64_t committed_bytes = 0;  // in address space
};

struct MapOptions {
    Range window = kAllAddresses;  // ranges and blocks are cut off at its ends
    size_t most_cells = 0;         // in the picture of each range
    size_t most_pictures = 16384;
};

// The ranges of the heaps after `step` rows, heap by heap in address order.
std::vector<MapRange> address_map(const store::Trace& trace, Step step, const HeapSelection& heaps,
                                  const MapOptions& options = {}, const Progress& progress = {});

// Whether the gap between two blocks outside any declared range is taken to belong to someone else, so that a
// new range begins. Otherwise it counts as the heap's free space. `before` is the block that reaches furthest
// of those below `after`.
bool separates_ranges(HeapKind kind, Range before, Range after);

}  // namespace memreel::query
