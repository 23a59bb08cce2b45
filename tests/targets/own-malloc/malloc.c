#include <string.h>

#include "target.h"

void* __libc_malloc(size_t size);
void __libc_free(void* block);

enum { kHeaderWords = 2 };

FRAME void* malloc(size_t size) {
    size_t* header = __libc_malloc(size + kHeaderWords * sizeof(size_t));
    *header = size;
    return header + kHeaderWords;
}

FRAME void free(void* block) {
    if (block != NULL) __libc_free((size_t*)block - kHeaderWords);
}

void* calloc(size_t count, size_t size) { return memset(malloc(count * size), 0, count * size); }

void* realloc(void* old, size_t size) {
    void* block = malloc(size);
    const size_t old_size = old != NULL ? ((size_t*)old)[-kHeaderWords] : 0;
    if (old != NULL) memcpy(block, old, old_size < size ? old_size : size);
    free(old);
    return block;
}
