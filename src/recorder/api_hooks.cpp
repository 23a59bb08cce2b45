// The other side of memreel.h.

#include "memreel/memreel.h"
#include "recorder/entry.hpp"

namespace memreel::recorder {
namespace {

// Counts on in a forked child, so the heaps that it inherits keep their handles.
std::atomic<memreel_heap> heaps;

std::string_view text_of(const char* text) {
    return text == nullptr ? "(null)" : std::string_view(text, strnlen(text, ring::kMaxTextBytes));
}

// Always with the stack, as only the collector can tell which call is an anomaly.
template <class... Fields>
MEMREEL_INLINE void record(Kind kind, Fields... fields) {
    if (const Entry entry(Entry::Nested::kRecord); entry) {
        entry->ring.write(kind, entry->stack_of(Caller::here()), fields...);
    }
}

MEMREEL_INLINE void record_with_text(Kind kind, std::initializer_list<Word> fields, const char* text) {
    if (const Entry entry(Entry::Nested::kRecord); entry) {
        entry->ring.write_with_text(kind, entry->stack_of(Caller::here()), fields, {text_of(text)});
    }
}

memreel_heap heap_create(const char* name) {
    const memreel_heap heap = ++heaps;
    record_with_text(Kind::kHeapCreate, {heap}, name);
    return heap;
}

void reallocate(memreel_heap heap, uintptr_t old_block, uintptr_t block, size_t size) {
    if (block == 0) {
        if (size == 0 && old_block != 0) record(Kind::kHeapFree, heap, old_block);
    } else if (old_block == 0) {
        record(Kind::kHeapAllocate, heap, block, size);
    } else {
        record(Kind::kHeapReallocate, heap, old_block, block, size);
    }
}

// Scopes are frequent and their stacks of no use, but for a pop too many.
thread_local size_t scope_depth = 0;

void scope_push(const char* kind, const char* text) {
    if (const Entry entry(Entry::Nested::kRecord); entry) {
        entry->ring.write_with_text(Kind::kScopePush, 0, {}, {text_of(kind), text_of(text)});
        ++scope_depth;
    }
}

void scope_pop() {
    if (const Entry entry(Entry::Nested::kRecord); entry) {
        entry->ring.write(Kind::kScopePop, scope_depth == 0 ? entry->stack_of(Caller::here()) : 0);
        if (scope_depth != 0) --scope_depth;
    }
}

}  // namespace

extern "C" MEMREEL_EXPORT const memreel_recorder memreel_recorder_1 = {
    // NOLINT(readability-identifier-naming)
    .heap_create = heap_create,
    .heap_destroy = [](memreel_heap heap) { record(Kind::kHeapDestroy, heap); },
    .heap_reset = [](memreel_heap heap) { record(Kind::kHeapReset, heap); },
    .heap_add_core = [](memreel_heap heap, uintptr_t base,
                        size_t size) { record(Kind::kCoreAdd, heap, base, size); },
    .heap_remove_core = [](memreel_heap heap, uintptr_t base,
                           size_t size) { record(Kind::kCoreRemove, heap, base, size); },
    .allocate =
        [](memreel_heap heap, uintptr_t block, size_t size) {
            if (block != 0) record(Kind::kHeapAllocate, heap, block, size);
        },
    .reallocate = reallocate,
    .deallocate =
        [](memreel_heap heap, uintptr_t block) {
            if (block != 0) record(Kind::kHeapFree, heap, block);
        },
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
    .mark = [](const char* name) { record_with_text(Kind::kMark, {}, name); },
    .scope_push = scope_push,
    .scope_pop = scope_pop,
};

}  // namespace memreel::recorder
