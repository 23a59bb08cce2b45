#pragma once

#include <array>

#include "recorder/session/channel/arena.hpp"
#include "recorder/system.hpp"

namespace memreel::recorder {

// The live blocks that a sampled recording has kept, so that the frees of all others can be passed over.
// Zeroed is empty.
//
// A garbage collector may suspend a thread anywhere and then free blocks itself, so no thread waits for
// another here. The set is a stack of hash tables, each four times the size of the last. A key goes into
// any free slot of its bucket at any level and never moves; if all those buckets are full, a level is
// added. The loads can be relaxed, because the program itself orders a block's free after its allocation.
class SampledBlocks {
public:
    // False for nearly every key that is not in the set, at the cost of a load or two.
    MEMREEL_INLINE bool may_contain(uint64_t key) const {
        if (small_filter_.of(key).load(std::memory_order_relaxed) == 0) [[likely]] {
            return false;
        }
        return large_filter_.of(key).load(std::memory_order_relaxed) != 0;
    }
    // False if there is no memory left. The key must not be 0.
    bool add(uint64_t key, Arena& memory);
    // False if the key is not in the set.
    bool remove(uint64_t key);

private:
    using Bucket = std::array<std::atomic<uint64_t>, 8>;  // one cache line; 0 is a free slot

    // Counts the keys by their low bits, so neighbouring blocks share a cache line.
    template <size_t Size>
    struct Filter {
        MEMREEL_INLINE std::atomic<uint8_t>& of(uint64_t key) const { return counters[key / 16 % Size]; }

        mutable std::array<std::atomic<uint8_t>, Size> counters;
    };

    static size_t bucket_bits(size_t level) { return 8 + 2 * level; }
    Bucket& bucket_of(uint64_t key, size_t level) const;
    std::atomic<uint64_t>* find(uint64_t key) const;
    bool add_level(size_t level, Arena& memory);
    void count(uint64_t key, int change);

    Mutex mutex_;
    std::atomic<size_t> level_count_;
    std::array<std::atomic<Bucket*>, 12> levels_;
    // The first stays in the processor's cache. The second is for heaps whose samples crowd the first.
    Filter<16 << 10> small_filter_;
    Filter<128 << 10> large_filter_;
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
