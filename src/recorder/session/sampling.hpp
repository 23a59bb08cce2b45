#pragma once

// Which blocks are recorded: all of them, unless the recording is sampled. The first two functions need
// no ReentrancyGuard, and are all that most calls of a sampled program run.

#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder {

// Whether a new block falls between two samples.
MEMREEL_INLINE bool skip_by_sampling(size_t size) {
    if (size >= local.gap) return false;
    local.gap -= size;
    return true;
}

// Whether a live block is certain to have been passed over.
MEMREEL_INLINE bool was_skipped_by_sampling(uint64_t key) {
    return session.sampling() && !session.sampled.may_contain(key);
}

// For a new block that is not passed over. False if it cannot be kept after all.
MEMREEL_INLINE bool keep_block(Thread& thread, uint64_t key) {
    if (!session.sampling()) [[likely]] {
        return true;
    }
    local.gap = thread.draw_gap();
    if (session.sampled.add(key, session.threads().memory())) return true;
    thread.count_lost_event();
    return false;
}

// For a block that ends: whether it was kept.
MEMREEL_INLINE bool forget_block(uint64_t key) { return !session.sampling() || session.sampled.remove(key); }

}  // namespace memreel::recorder
