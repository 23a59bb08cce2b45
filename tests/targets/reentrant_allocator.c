// An allocator that signal handlers and cloned tasks may call at any moment. Like real ones it calls its own
// entry points, directly and through libc, and hands out the address that was freed last.
#include <signal.h>
#include <stdint.h>
#include <string.h>

enum { BLOCK = 256, BLOCKS = 1 << 16, LARGE = 1 << 20 };

static _Alignas(16) char blocks[BLOCKS][BLOCK], large[LARGE];
static uint32_t used, large_used, next_free[BLOCKS];
static uint64_t free_list;  // a count of changes, and one more than the first free block's index

// If not 0, the next malloc or realloc raises this signal when it has done its work.
volatile int raise_in_allocator;

static void raise_if_asked(void) {
    const int signal = __atomic_exchange_n(&raise_in_allocator, 0, __ATOMIC_SEQ_CST);
    if (signal != 0) raise(signal);
}

static int replace_first(uint64_t* seen, uint32_t first) {
    const uint64_t next = ((*seen >> 32) + 1) << 32 | first;
    return __atomic_compare_exchange_n(&free_list, seen, next, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void* take(size_t size) {
    if (size > BLOCK) return large + __atomic_fetch_add(&large_used, (size + 15) & -16, __ATOMIC_SEQ_CST);
    for (uint64_t seen = __atomic_load_n(&free_list, __ATOMIC_SEQ_CST); (uint32_t)seen != 0;) {
        const uint32_t index = (uint32_t)seen - 1;
        if (replace_first(&seen, next_free[index])) return blocks[index];
    }
    return blocks[__atomic_fetch_add(&used, 1, __ATOMIC_SEQ_CST)];
}

static void give_back(void* block) {
    const uintptr_t index = ((uintptr_t)block - (uintptr_t)blocks) / BLOCK;
    if (index >= BLOCKS) return;
    uint64_t seen = __atomic_load_n(&free_list, __ATOMIC_SEQ_CST);
    do next_free[index] = (uint32_t)seen;
    while (!replace_first(&seen, index + 1));
}

void* malloc(size_t size) {
    void* block = take(size);
    raise_if_asked();
    return block;
}

void free(void* block) { give_back(block); }

void* calloc(size_t count, size_t size) { return memset(malloc(count * size), 0, count * size); }

// Only for small blocks.
void* memalign(size_t alignment, size_t size) { return (void)alignment, (void)size, strdup("from libc"); }

void* realloc(void* old, size_t size) {
    void* block = take(size);
    if (old != NULL) memcpy(block, old, size < BLOCK ? size : BLOCK);
    give_back(old);
    raise_if_asked();
    return block;
}
