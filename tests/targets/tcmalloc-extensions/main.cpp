#include <cstdint>
#include <new>

#include "target.h"

extern "C" {
void* tc_new(size_t size);
void* tc_memalign(size_t alignment, size_t size);
void* tc_realloc(void* block, size_t size);
void tc_delete_sized(void* block, size_t size);
void tc_free(void* block);
}

FRAME bool too_large() {
    try {
        KEEP(tc_new(SIZE_MAX / 4));
    } catch (const std::bad_alloc&) {
        return true;
    }
    return false;
}

FRAME void* kept_new() { return tc_new(1001); }
FRAME void* first_owner() { return tc_memalign(64, 20); }
FRAME void* kept_realloc(void* block) { return tc_realloc(block, 20002); }

FRAME void all_released() {
    for (size_t size = 8; size < 3000; size += 8) {
        tc_delete_sized(operator new(size), size);
        tc_free(malloc(size));
        operator delete(tc_new(size));
    }
}

int main() {
    CHECK(too_large() && kept_new() && kept_realloc(first_owner()));
    all_released();
    puts("ok");
}
