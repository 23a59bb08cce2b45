#pragma once

#include <array>
#include <vector>

#include "model/range_map.hpp"

namespace memreel::store {

// Finds up to eight address ranges that cover all blocks of a chunk. They go in the chunk's summary, so that
// a query about one address can skip the chunks that never touch it.
// Addresses are rounded to granules of 256 KiB. A small cache of the granules already seen makes the usual
// block cost one comparison.
class RegionTracker {
public:
    void touch(uint64_t address, uint64_t size) {
        const uint64_t granule = address >> kGranuleBits;
        const bool inside = size <= kGranule - address % kGranule;
        if (!inside || seen_[granule % seen_.size()] != granule + 1) [[unlikely]] {
            add(address, size);
        }
    }

    // Returns the ranges in address order, and starts afresh.
    std::vector<Range> take();

private:
    static constexpr int kGranuleBits = 18;
    static constexpr uint64_t kGranule = uint64_t{1} << kGranuleBits;

    [[gnu::noinline]] void add(uint64_t address, uint64_t size);

    std::array<uint64_t, 2048> seen_{};  // each a granule's number plus 1, or 0 if unused
    std::vector<Range> ranges_;
};

}  // namespace memreel::store
