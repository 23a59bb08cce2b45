// A library to preload that only passes the allocator's calls on. No profiler that is preloaded can cost
// less.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

#define PASS_ON(name, ...)                                               \
    static __typeof__(name)* next;                                       \
    if (next == NULL) next = (__typeof__(name)*)dlsym(RTLD_NEXT, #name); \
    return next(__VA_ARGS__)

void* malloc(size_t size) { PASS_ON(malloc, size); }
void* calloc(size_t count, size_t size) { PASS_ON(calloc, count, size); }
void* realloc(void* block, size_t size) { PASS_ON(realloc, block, size); }
void free(void* block) { PASS_ON(free, block); }
