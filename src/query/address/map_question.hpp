#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "query/address/address_map.hpp"

namespace memreel::query {

struct MapQuestion {
    std::string at = "peak";
    std::string heap;
    MapOptions options;
    // Only sums up the ranges that one or more blocks fill without a gap, such as a large block with a
    // mapping of its own. There is nothing to draw of them. The address space has none of this kind.
    bool sum_solid_ranges = false;
    std::optional<uint64_t> ranges_per_heap;  // keeps only the largest
    size_t max_heaps = SIZE_MAX;              // keeps only those with the most live bytes
    bool largest_first = false;               // otherwise they come heap by heap in address order
};

struct AddressMap {
    // Ranges of one heap that are not listed.
    struct Sum {
        uint64_t ranges = 0;
        uint64_t live_bytes = 0;
    };

    Moment at;
    std::vector<MapRange> ranges;
    std::map<HeapId, Sum> solid;
    std::map<HeapId, Sum> over_limit;
    std::map<HeapId, Sum> other_heaps;
};

AddressMap map_of(const store::Trace& trace, const MapQuestion& question, const Progress& progress = {});

}  // namespace memreel::query
