#pragma once

#include <array>
#include <vector>

#include "model/range_map.hpp"

namespace memreel::store {

// Finds a few address ranges that cover all the blocks it is shown.
class RegionTracker {
public:
    void touch(uint64_t address, uint64_t size) {
        const uint64_t granule = address >> kGranuleBits;
        const bool inside = size <= kGranule - address % kGranule;
        if (!inside || seen_[granule % seen_.size()] != granule + 1) [[unlikely]] {
            add(address, size);
        }
    }

    // In address order. Starts afresh.
    std::vector<Range> take();

private:
    static constexpr int kGranuleBits = 18;
    static constexpr uint64_t kGranule = uint64_t{1} << kGranuleBits;

    void add(uint64_t address, uint64_t size);

    std::array<uint64_t, 2048> seen_{};
    std::vector<Range> ranges_;
};

}  // namespace memreel::store
