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

// Whether a gap between two blocks outside any core is taken for another's addresses, not for free
// space of the heap. `before` is the block that reaches furthest of those below `after`.
bool separates_ranges(HeapKind kind, Range before, Range after);

}  // namespace memreel::query
