#include <new>

#include "target.h"

extern "C" int MallocExtension_GetOwnership(const void* p);

static bool allocator_owns(void* p) { return MallocExtension_GetOwnership(p) == 1; }

struct alignas(64) Wide {
    char bytes[384];
};

FRAME void* kept_malloc() { return malloc(2002); }
FRAME void* kept_calloc() { return calloc(14, 13); }
FRAME void* first_owner() { return malloc(20); }
FRAME void* kept_realloc(void* p) { return realloc(p, 60006); }
FRAME void* kept_new_array() { return new char[810]; }
FRAME void* kept_new_nothrow() { return new (std::nothrow) char[102]; }
FRAME void* kept_new_aligned() { return new Wide; }

FRAME void all_released() {
    for (size_t size = 8; size < 3000; size += 8) {
        free(malloc(size));
        delete[] new char[size];
        operator delete(operator new(size), size);
        delete new Wide;
    }
}

int main() {
    void* blocks[] = {kept_malloc(),    kept_calloc(),      kept_realloc(first_owner()),
                      kept_new_array(), kept_new_nothrow(), kept_new_aligned()};
    all_released();
    int owned = 0;
    for (void* p : blocks) owned += allocator_owns(p);
    printf("%d of 6 from tcmalloc\n", owned);
}
