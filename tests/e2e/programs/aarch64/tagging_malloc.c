// An allocator whose blocks lie as high as the kernel allows, and whose pointers have a tag in the top byte.
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { kHeapBytes = 64 << 20, kHeaderBytes = 16 };

static char* heap;
static atomic_size_t used;

static void* take(size_t size) {
    if (heap == NULL) {
        // System calls take tagged pointers only after this, and only a hint gets an address of over 48 bits.
        prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0);
        heap = mmap((void*)(UINT64_C(15) << 48), kHeapBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    const size_t offset = atomic_fetch_add(&used, (size + 2 * kHeaderBytes - 1) & -kHeaderBytes);
    memcpy(heap + offset, &size, sizeof size);
    const uint64_t tag = 0x80 | (offset / kHeaderBytes % 0x80);
    return (void*)((uintptr_t)(heap + offset + kHeaderBytes) | tag << 56);
}

void* malloc(size_t size) { return take(size); }
// No memory is used twice, so all is zero.
void* calloc(size_t count, size_t size) { return take(count * size); }

void* realloc(void* old, size_t size) {
    void* block = take(size);
    if (old != NULL) {
        const size_t old_size = *(size_t*)((char*)old - kHeaderBytes);
        memcpy(block, old, old_size < size ? old_size : size);
    }
    return block;
}

void free(void* block) { (void)block; }
