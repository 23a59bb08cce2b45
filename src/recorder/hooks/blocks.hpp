#pragma once

// How the hooks record the blocks of the malloc heap. A free is published before the real call and an
// allocation after it, so whoever gets an address next has the later ticket.
//
// Guards are not const here, because gcc keeps a const object in memory rather than in registers.

#include "recorder/hooks/failures.hpp"
#include "recorder/linking/libc.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/session/sampling.hpp"

namespace memreel::recorder {

inline Word address_of(const void* block) { return without_tag(reinterpret_cast<Word>(block)); }

template <class Allocate>
MEMREEL_INLINE void* try_allocate_block(const Caller& caller, size_t size, Allocate allocate) {
    ReentrancyGuard guard;
    if (!guard) [[unlikely]] {
        return allocate();
    }
    if (skip_by_sampling(size)) [[unlikely]] {
        return guard.call_allocator(allocate);
    }
    const size_t guess = guard->begin_guess(caller);
    void* block = guard.call_allocator(allocate);
    if (block == nullptr || !keep_block(*guard, address_of(block))) return block;
    guard->ring.write(Kind::kMalloc, guard->stack_of(caller, guess), address_of(block), size);
    guard->peak.allocated(address_of(block), size);
    return block;
}

// The recorder's own memory may be what keeps the program from getting a block.
template <class Allocate>
MEMREEL_INLINE void* allocate_block(const Caller& caller, size_t size, Allocate allocate) {
    void* block = try_allocate_block(caller, size, allocate);
    if (block != nullptr) [[likely]] {
        return block;
    }
    return record_failure_and_make_room(Kind::kFailedMalloc, caller, size) ? allocate() : nullptr;
}

MEMREEL_INLINE void before_free(const Caller& caller, void* block) {
    if (block == nullptr) return;
    // The allocator will miss the cache here. The clock and the ticket would keep that from starting early.
    __builtin_prefetch(static_cast<const Word*>(block) - 1);
    if (ReentrancyGuard guard; guard && forget_block(address_of(block))) {
        guard->peak.before_freeing(address_of(block));
        guard->ring.write(Kind::kFree, guard->wants_free_stacks() ? guard->stack_of(caller) : 0,
                          address_of(block));
    }
}

MEMREEL_INLINE void free_block(const Caller& caller, void* block) {
    before_free(caller, block);
    if (block != nullptr) allocator.free(block);
}

template <class Reallocate>
MEMREEL_INLINE void* try_reallocate_block(const Caller& caller, void* old, size_t size,
                                          Reallocate reallocate) {
    ReentrancyGuard guard;
    if (!guard) return reallocate();
    const bool had_old = old != nullptr && forget_block(address_of(old));
    // Before the intent, as the collector may take the result ahead of what lies between the two.
    const uint32_t stack = had_old ? guard->stack_of(caller) : 0;
    if (had_old && is_single_threaded()) {
        guard->unannounced_realloc = address_of(old);
    } else if (had_old) {
        guard->announce_realloc(address_of(old));
    }
    // This may be a signal handler's call inside another.
    const bool was_reallocating = std::exchange(local.is_reallocating, true);
    void* block = guard.call_allocator(reallocate);
    guard->unannounced_realloc = 0;
    const bool failed = block == nullptr && size != 0;
    if (failed && had_old && session.sampling())
        session.sampled.add(address_of(old), session.threads().memory());
    const bool has_new = block != nullptr && !skip_by_sampling(size) && keep_block(*guard, address_of(block));
    if (had_old) {
        guard->ring.write(Kind::kRealloc, stack, address_of(old), has_new ? address_of(block) : 0,
                          has_new || failed ? size : 0);
    } else if (has_new) {
        guard->ring.write(Kind::kMalloc, guard->stack_of(caller), address_of(block), size);
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    local.is_reallocating = was_reallocating;
    if (had_old && !failed) guard->peak.replaced(address_of(old));
    if (has_new && (!had_old || size >= LargeBlocks::kUnit)) guard->peak.allocated(address_of(block), size);
    return block;
}

template <class Reallocate>
MEMREEL_INLINE void* reallocate_block(const Caller& caller, void* old, size_t size, Reallocate reallocate) {
    void* block = try_reallocate_block(caller, old, size, reallocate);
    if (block != nullptr) [[likely]] {
        return block;
    }
    return size != 0 && record_failure_and_make_room(Kind::kFailedMalloc, caller, size) ? reallocate()
                                                                                        : nullptr;
}

}  // namespace memreel::recorder
