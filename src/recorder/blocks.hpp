#pragma once

// How the hooks record the blocks of the malloc heap. A free is published before the real call and an
// allocation after it, so whoever gets an address next has the later ticket.

#include "recorder/entry.hpp"
#include "recorder/next.hpp"

namespace memreel::recorder {

inline constexpr size_t kRoomForReallocation = 1 + ring::kHeaderWords + 3;

inline Word address_of(const void* block) { return reinterpret_cast<Word>(block); }

template <class Allocate>
MEMREEL_INLINE void* allocate_block(const Caller& caller, size_t size, Allocate allocate) {
    const Entry entry;
    if (!entry) return allocate();
    void* block = entry.call_allocator(allocate);
    if (block != nullptr) entry->ring.write(Kind::kMalloc, entry->stack_of(caller), address_of(block), size);
    return block;
}

MEMREEL_INLINE void record_free(const Caller& caller, void* block) {
    if (const Entry entry; entry) {
        entry->ring.write(Kind::kFree, entry->wants_free_stacks() ? entry->stack_of(caller) : 0,
                          address_of(block));
    }
}

MEMREEL_INLINE void free_block(const Caller& caller, void* block) {
    if (block == nullptr) return;
    record_free(caller, block);
    allocator.free(block);
}

template <class Reallocate>
MEMREEL_INLINE void* reallocate_block(const Caller& caller, void* old, size_t size, Reallocate reallocate) {
    if (old == nullptr) return allocate_block(caller, size, reallocate);
    const Entry entry;
    if (!entry) return reallocate();
    const uint32_t stack = entry->stack_of(caller);
    if (__libc_single_threaded == 0) {
        // With room for the result too, as the collector may wait for that before it reads on.
        entry->ring.reserve(kRoomForReallocation);
        entry->ring.write(Kind::kReallocIntent, stack, address_of(old));
    }
    void* block = entry.call_allocator(reallocate);
    entry->ring.write(Kind::kRealloc, stack, address_of(old), address_of(block), size);
    return block;
}

}  // namespace memreel::recorder
