#include <dlfcn.h>
#include <pthread.h>

#include "target.h"

struct Allocator {
    void* (*allocate)(size_t);
    void* (*reallocate)(void*, size_t);
    void (*release)(void*);
};

FRAME void* first_owner(const struct Allocator* allocator) { return allocator->allocate(20); }
FRAME void* kept_block(const struct Allocator* allocator, void* block) {
    return allocator->reallocate(block, 3003);
}

// The thread's first call has the loader allocate the library's thread storage, which libc frees later.
FRAME void* all_released(void* argument) {
    const struct Allocator* allocator = argument;
    for (size_t size = 8; size < 3000; size += 8) allocator->release(allocator->allocate(size));
    return NULL;
}

static void use(const char* file, const char* allocate, const char* reallocate, const char* release) {
    void* library = dlopen(file, RTLD_NOW);
    CHECK(library != NULL);
    struct Allocator allocator = {dlsym(library, allocate), dlsym(library, reallocate),
                                  dlsym(library, release)};
    KEEP(kept_block(&allocator, first_owner(&allocator)));
    for (int round = 0; round < 2; ++round) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, all_released, &allocator) == 0 &&
              pthread_join(thread, NULL) == 0);
    }
}

FRAME void use_mimalloc(void) { use("libmimalloc.so", "mi_malloc", "mi_realloc", "mi_free"); }
FRAME void use_tcmalloc(void) { use("libtcmalloc_minimal.so.4", "malloc", "tc_realloc", "tc_delete"); }
FRAME void use_tbb(void) { use("libtbbmalloc.so.2", "scalable_malloc", "scalable_realloc", "scalable_free"); }

int main(void) {
    for (int round = 0; round < 2; ++round) {
        use_mimalloc();
        use_tcmalloc();
        use_tbb();
    }
    puts("ok");
    return 0;
}
