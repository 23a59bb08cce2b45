#pragma once

#include <algorithm>
#include <array>

#include "recorder/session/channel/channel.hpp"
#include "recorder/session/spike_meter.hpp"
#include "recorder/system.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// The sizes of large blocks by address, as `free` is told none. An entry is one word, so it needs no lock.
// A newer block may take an older one's place. Zeroed is empty.
class LargeBlocks {
public:
    static constexpr uint64_t kUnit = 16 << 10;

    // What take() gives for a block of this size, and the middle of all the sizes for which it gives that.
    static uint64_t rounded(uint64_t size) { return std::min(size / kUnit, kMaxUnits) * kUnit; }
    static uint64_t likely_size(uint64_t rounded) { return rounded + kUnit / 2; }

    void add(uint64_t address, uint64_t size) {
        entries_[index_of(address)].store(tag_of(address) | std::min(size / kUnit, kMaxUnits),
                                          std::memory_order_relaxed);
    }

    // 0 if the block is not here.
    MEMREEL_INLINE uint64_t take(uint64_t address) {
        std::atomic<uint64_t>& entry = entries_[index_of(address)];
        const uint64_t units = entry.load(std::memory_order_relaxed) ^ tag_of(address);
        if (units > kMaxUnits) [[likely]] {
            return 0;
        }
        entry.store(0, std::memory_order_relaxed);
        return units * kUnit;
    }

private:
    static constexpr uint64_t kMaxUnits = (1 << 20) - 1;

    static uint64_t tag_of(uint64_t address) { return address >> 4 << 20; }
    // Small blocks that lie together look at one entry, which is then in the processor's cache.
    static size_t index_of(uint64_t address) { return address / kUnit * 0x9e3779b97f4a7c15 >> 54; }

    std::array<std::atomic<uint64_t>, 1024> entries_;
};

// One thread's side of ring::PeakWatch. It estimates how much more the thread has freed than allocated,
// and at the collector's limit pauses the thread until resident memory is scanned. It also feeds the
// thread's SpikeMeter, which needs the same sizes. Lives in zeroed memory.
class PeakDetector {
public:
    void open(Channel& channel, LargeBlocks& large) {
        channel_ = &channel;
        control_ = &channel.control();
        large_ = &large;
        spike_.open(channel);
    }

    MEMREEL_INLINE void allocated(uint64_t address, uint64_t size) {
        if (size >= LargeBlocks::kUnit) [[unlikely]] {
            large_->add(address, size);
            spike_.allocated_large(LargeBlocks::likely_size(LargeBlocks::rounded(size)));
            return gained(size);
        }
        spike_.allocated_small(size);
        gained(usual_block());
    }
    MEMREEL_INLINE void before_freeing(uint64_t address) {
        const uint64_t size = large_->take(address);
        size == 0 ? spike_.freed_small() : spike_.freed_large(LargeBlocks::likely_size(size));
        if (limit() != ring::PeakWatch::kOff) before_losing(std::max(size, usual_block()));
    }
    // realloc has ended a block, and its pages may live on in the new one.
    MEMREEL_INLINE void replaced(uint64_t address) {
        if (const uint64_t size = large_->take(address); size != 0)
            spike_.freed_large(LargeBlocks::likely_size(size));
    }

    MEMREEL_INLINE void gained(uint64_t bytes) { fallen_ -= std::min(fallen_, bytes); }
    MEMREEL_INLINE void before_losing(uint64_t bytes) {
        const uint32_t most = limit();
        if (most != ring::PeakWatch::kOff && (fallen_ += bytes) >= most) [[unlikely]] {
            wait_for_sample();
        }
    }

private:
    uint32_t limit() const { return control_->peak.limit.load(std::memory_order_relaxed); }
    uint64_t usual_block() const { return control_->peak.usual_block.load(std::memory_order_relaxed); }
    void wait_for_sample();

    ring::Control* control_;
    LargeBlocks* large_;
    uint64_t fallen_;
    Channel* channel_;
    SpikeMeter spike_;
};

}  // namespace memreel::recorder
