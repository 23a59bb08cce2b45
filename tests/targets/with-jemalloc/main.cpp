#include <new>

#include "target.h"

extern "C" int mallctl(const char* name, void* out, size_t* out_size, void* in, size_t in_size);

static bool allocator_owns(void* p) {
    unsigned arena;
    size_t size = sizeof arena;
    return mallctl("arenas.lookup", &arena, &size, &p, sizeof p) == 0;
}

struct alignas(64) Wide {
    char bytes[192];
};

FRAME void* kept_malloc() { return malloc(1001); }
FRAME void* kept_calloc() { return calloc(7, 13); }
FRAME void* first_owner() { return malloc(20); }
FRAME void* kept_realloc(void* p) { return realloc(p, 30003); }
FRAME void* kept_new_array() { return new char[405]; }
FRAME void* kept_new_nothrow() { return new (std::nothrow) char[51]; }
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
    printf("%d of 6 from jemalloc\n", owned);
}
