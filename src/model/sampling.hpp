#pragma once

// `record --sample` keeps a block of s bytes with probability 1 - exp(-s / gap). Each kept block is weighted
// by the inverse of that, which makes every sum over the kept blocks an unbiased estimate.

#include <cmath>

#include "model/catalog.hpp"

namespace memreel::inline model {

// Returns how many blocks a kept one stands for. Mappings and managed objects are never sampled.
inline float sample_weight(uint64_t gap, const Heap& heap, uint64_t size) {
    if (gap == 0 || size == 0 || heap.kind == HeapKind::kAddressSpace || heap.kind == HeapKind::kManaged)
        return 1;
    return static_cast<float>(-1 / std::expm1(-static_cast<double>(size) / static_cast<double>(gap)));
}

// Returns an upper bound on the standard error of an estimate. The bound is reached when the blocks are much
// smaller than the gap.
inline uint64_t sampling_error(uint64_t gap, uint64_t bytes) {
    return static_cast<uint64_t>(std::sqrt(static_cast<double>(gap) * static_cast<double>(bytes)));
}

}  // namespace memreel::inline model
