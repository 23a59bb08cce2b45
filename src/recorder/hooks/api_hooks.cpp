// The other side of memreel.h.

#include <array>
#include <atomic>

#include "memreel/memreel.h"
#include "recorder/session/sampling.hpp"
#include "recorder/snapshot/snapshot_request.hpp"
#include "ring/heap_handle.hpp"

namespace memreel::recorder {
namespace {

using ring::kOffsetsBit;

// Counts on in a forked child, so the heaps that it inherits keep their handles.
std::atomic<memreel_heap> heaps;

// A destroyed heap leaves the keys of its blocks in the sampled set, as the recorder has no list of them.
// So a sampled heap takes a seat if one is free, and has keys by its seat: the seat's next heap then reuses
// those keys, and a heap for each request does not make the set grow. Each entry is its heap's handle, or 0.
std::array<std::atomic<memreel_heap>, 256> seats;

std::atomic<memreel_heap>& seat_of(memreel_heap heap) { return seats[heap % seats.size()]; }

std::string_view text_of(const char* text) {
    return text == nullptr ? "(null)" : std::string_view(text, strnlen(text, ring::kMaxTextBytes));
}

MEMREEL_INLINE void record_with_text(Kind kind, std::initializer_list<Word> fields, const char* text) {
    if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord); guard) {
        guard->ring.write_with_text(kind, guard->stack_of(Caller::here()), fields, {text_of(text)});
    }
}

memreel_heap new_handle(memreel_heap flags) {
    constexpr int kSeatsToTry = 8;
    for (int tries = 1;; ++tries) {
        const memreel_heap heap = (heaps++ % (kOffsetsBit - 1) + 1) | flags;
        memreel_heap vacant = 0;
        if (!session.sampling() || seat_of(heap).compare_exchange_strong(vacant, heap) ||
            tries == kSeatsToTry)
            return heap;
    }
}

MEMREEL_INLINE memreel_heap heap_create(const char* name, memreel_heap flags) {
    const memreel_heap heap = new_handle(flags);
    record_with_text(Kind::kHeapCreate, {heap}, name);
    return heap;
}

void heap_destroy(memreel_heap heap) {
    record(Kind::kHeapDestroy, heap);
    if (memreel_heap seated = heap; session.sampling()) seat_of(heap).compare_exchange_strong(seated, 0);
}

// Allocators nest, so one address can be a block of several heaps. The heap is spread over all the bits, as
// an address may use any of them.
MEMREEL_INLINE uint64_t key_of(memreel_heap heap, uintptr_t block) {
    const bool is_seated = seat_of(heap).load(std::memory_order_relaxed) == heap;
    return block ^ (is_seated ? heap % seats.size() + 1 : heap + seats.size() + 1) * 0x9e3779b97f4a7c15;
}

// Whether the program has named a block, as opposed to passing a null pointer.
MEMREEL_INLINE bool is_block(memreel_heap heap, uintptr_t block) {
    return block != 0 || (heap & kOffsetsBit) != 0;
}

// An offset has no tag, and may use all its bits.
MEMREEL_INLINE uintptr_t address_in(memreel_heap heap, uintptr_t pointer) {
    return (heap & kOffsetsBit) != 0 ? pointer : without_tag(pointer);
}

// A free has its stack too, as only the collector can tell which one is an anomaly.
MEMREEL_INLINE void deallocate(memreel_heap heap, uintptr_t pointer) {
    const uintptr_t block = address_in(heap, pointer);
    if (!is_block(heap, block) || was_skipped_by_sampling(key_of(heap, block))) return;
    if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord);
        guard && forget_block(key_of(heap, block))) {
        guard->ring.write(Kind::kHeapFree, guard->stack_of(Caller::here()), heap, block);
    }
}

MEMREEL_INLINE void place(memreel_heap heap, bool replaces, uintptr_t old_block, uintptr_t block,
                          size_t size) {
    const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord);
    if (!guard) return;
    const bool had_old = replaces && forget_block(key_of(heap, old_block));
    // A reset ends blocks without naming them.
    if (session.sampling()) forget_block(key_of(heap, block));
    const bool has_new = !skip_by_sampling(size) && keep_block(*guard, key_of(heap, block));
    if (!had_old && !has_new) return;
    const uint32_t stack = guard->stack_of(Caller::here());
    if (!has_new) return guard->ring.write(Kind::kHeapFree, stack, heap, old_block);
    if (!had_old) return guard->ring.write(Kind::kHeapAllocate, stack, heap, block, size);
    guard->ring.write(Kind::kHeapReallocate, stack, heap, old_block, block, size);
}

void allocate(memreel_heap heap, uintptr_t block, size_t size) {
    if (is_block(heap, block)) place(heap, false, 0, address_in(heap, block), size);
}

void reallocate(memreel_heap heap, uintptr_t old_block, uintptr_t block, size_t size) {
    if (is_block(heap, block))
        return place(heap, is_block(heap, old_block), address_in(heap, old_block), address_in(heap, block),
                     size);
    if (size == 0) deallocate(heap, old_block);
}

void mark(const char* name) {
    record_with_text(Kind::kMark, {}, name);
    ring::Control* control = session.control();
    if (control != nullptr && control->wakes_at_mark && control->wakes_at_mark.exchange(false))
        session.channel().ring_doorbell();
    const PendingSnapshot pending(ring::SnapshotCause::kMark, program_stack_pointer(), text_of(name));
}

void snapshot(const char* name) {
    const PendingSnapshot pending(ring::SnapshotCause::kHeader, program_stack_pointer(),
                                  name != nullptr ? text_of(name) : "");
}

// Scopes are frequent and their stacks of no use, but for a pop too many.
thread_local size_t scope_depth = 0;

void scope_push(const char* kind, const char* text) {
    if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord); guard) {
        guard->ring.write_with_text(Kind::kScopePush, 0, {}, {text_of(kind), text_of(text)});
        ++scope_depth;
    }
}

void scope_pop() {
    if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord); guard) {
        guard->ring.write(Kind::kScopePop, scope_depth == 0 ? guard->stack_of(Caller::here()) : 0);
        if (scope_depth != 0) --scope_depth;
    }
}

constexpr memreel_recorder kInterface = {
    .heap_create = [](const char* name) { return heap_create(name, 0); },
    .heap_destroy = heap_destroy,
    .heap_reset = [](memreel_heap heap) { record(Kind::kHeapReset, heap); },
    .heap_add_core = [](memreel_heap heap, uintptr_t base,
                        size_t size) { record(Kind::kCoreAdd, heap, address_in(heap, base), size); },
    .heap_remove_core = [](memreel_heap heap, uintptr_t base,
                           size_t size) { record(Kind::kCoreRemove, heap, address_in(heap, base), size); },
    .allocate = allocate,
    .reallocate = reallocate,
    .deallocate = deallocate,
    .reserve =
        [](uintptr_t base, size_t size, const char* name) {
            record_with_text(Kind::kReserve, {base, size}, name);
        },
    .release =
        [](uintptr_t base) {
            if (base != 0) record(Kind::kRelease, base);
        },
    .commit = [](uintptr_t base, size_t size) { record(Kind::kCommit, base, size); },
    .decommit = [](uintptr_t base, size_t size) { record(Kind::kDecommit, base, size); },
    .mark = mark,
    .scope_push = scope_push,
    .scope_pop = scope_pop,
    .snapshot = snapshot,
    .heap_create_offsets = [](const char* name) { return heap_create(name, kOffsetsBit); },
};

}  // namespace

// The number tells a program how many members it may use.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" MEMREEL_EXPORT const memreel_recorder memreel_recorder_1 = kInterface;
extern "C" MEMREEL_EXPORT const memreel_recorder memreel_recorder_2 = kInterface;
// NOLINTEND(readability-identifier-naming)

}  // namespace memreel::recorder
