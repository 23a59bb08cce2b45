#pragma once

#include <array>

#include "recorder/system.hpp"

namespace memreel::recorder {

// The live blocks that a sampled recording has kept, so that the frees of all others can be passed
// over. Zeroed is empty.
class SampledBlocks {
public:
    // False for nearly every key that is not in the set, at the cost of one load.
    MEMREEL_INLINE bool may_contain(uint64_t key) const {
        return filter_[bucket_of(key)].load(std::memory_order_relaxed) != 0;
    }
    // False if there is no memory left.
    bool add(uint64_t key);
    // False if the key is not in the set.
    bool remove(uint64_t key);

private:
    static constexpr int kFilterBits = 17;
    static constexpr uint8_t kSaturated = UINT8_MAX;

    // Neighbouring blocks share a cache line of the filter.
    static size_t bucket_of(uint64_t key) { return key >> 4 & ((1 << kFilterBits) - 1); }
    size_t home_of(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> 32 & (capacity_ - 1); }
    size_t slot_of(uint64_t key) const;
    bool grow();

    std::atomic<bool> lock_;
    uint64_t* keys_ = nullptr;  // open addressing; 0 is free
    size_t capacity_ = 0;
    size_t count_ = 0;
    std::array<std::atomic<uint8_t>, 1 << kFilterBits> filter_;
};

// Draws the bytes between one thread's samples, which are exponentially distributed.
class SampleGaps {
public:
    void seed(uint64_t value) { state_ = value * 0xd1342543de82ef95; }
    uint64_t next(uint64_t mean);

private:
    uint64_t state_ = 0;
};

}  // namespace memreel::recorder
