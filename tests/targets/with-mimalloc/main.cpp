#include <new>

#include "target.h"

extern "C" bool mi_is_in_heap_region(const void* block);

FRAME void* kept_malloc() { return malloc(3003); }
FRAME void* first_owner() { return malloc(20); }
FRAME void* kept_realloc(void* p) { return realloc(p, 90009); }
FRAME void* kept_new_array() { return new char[1215]; }
FRAME void* kept_new_aligned() { return operator new (256, std::align_val_t{128}); }

FRAME void all_released() {
    for (size_t size = 8; size < 3000; size += 8) {
        free(calloc(1, size));
        delete[] new char[size];
        operator delete(operator new(size), size);
    }
}

int main() {
    void* blocks[] = {kept_malloc(), kept_realloc(first_owner()), kept_new_array(), kept_new_aligned()};
    all_released();
    for (void* p : blocks) CHECK(mi_is_in_heap_region(p));
    puts("ok");
}
