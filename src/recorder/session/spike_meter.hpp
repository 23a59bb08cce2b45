#pragma once

#include "recorder/session/channel/channel.hpp"

namespace memreel::recorder {

// One thread's side of ring::SpikeWatch. Lives in zeroed memory.
//
// `free` is told no size. Large blocks are looked up. Small ones are counted, and those that the thread has
// gained are taken to have the mean size of its latest, so a thread that frees what it allocates adds
// nothing.
class SpikeMeter {
public:
    void open(Channel& channel) {
        channel_ = &channel;
        stands_for_ = channel.control().options.sample_gap;
    }

    MEMREEL_INLINE void allocated_small(uint64_t size) {
        ++allocations_;
        ++gained_blocks_;
        if ((allocated_bytes_ += size + stands_for_) >= kQuantum) [[unlikely]] {
            count_small_blocks();
        }
    }
    MEMREEL_INLINE void freed_small() { gained_blocks_ -= gained_blocks_ != 0 ? 1 : 0; }

    void allocated_large(uint64_t size) { add(static_cast<int64_t>(size + stands_for_)); }
    void freed_large(uint64_t size) { add(-static_cast<int64_t>(size + stands_for_)); }

private:
    static constexpr int64_t kQuantum = 64 << 10;

    void count_small_blocks();
    void add(int64_t bytes);
    void wait_for_collector(int64_t level);

    uint64_t allocated_bytes_;
    uint64_t allocations_;
    uint64_t gained_blocks_;  // of those allocations, how many no free has matched
    uint64_t stands_for_;     // the bytes that sampling has passed over for each block
    int64_t unshared_;        // what is not yet in the shared level
    Channel* channel_;
};

}  // namespace memreel::recorder
