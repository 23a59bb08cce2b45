#include <cstdint>

#include "target.h"

extern "C" {
struct Heap;
Heap* mi_heap_new();
void* mi_malloc_aligned(size_t size, size_t alignment);
void* mi_new_n(size_t count, size_t size);
void* mi_new_realloc(void* block, size_t size);
void* mi_heap_calloc(Heap* heap, size_t count, size_t size);
void* mi_heap_recalloc(Heap* heap, void* block, size_t count, size_t size);
void* mi_mallocn(size_t count, size_t size);
int mi_posix_memalign(void** block, size_t alignment, size_t size);
char* mi_heap_strndup(Heap* heap, const char* text, size_t most);
char* mi_realpath(const char* path, char* buffer);
int mi_reallocarr(void* block, size_t count, size_t size);
int mi_dupenv_s(char** value, size_t* size, const char* name);
void mi_free(void* block);
void mi_free_size(void* block, size_t size);
}

FRAME void* kept_aligned() { return mi_malloc_aligned(1001, 256); }
FRAME void* kept_array() { return mi_new_n(7, 300); }
FRAME void* first_owner(Heap* heap) { return mi_heap_calloc(heap, 3, 10); }
FRAME void* kept_recalloc(Heap* heap, void* block) { return mi_heap_recalloc(heap, block, 30, 1000); }
FRAME void* kept_replaced(void* block) { return mi_new_realloc(block, 4004); }
FRAME void* kept_text(Heap* heap) { return mi_heap_strndup(heap, "seventeen letters and more", 17); }
FRAME int kept_out(void** block) { return mi_posix_memalign(block, 64, 555); }
FRAME void* kept_path() { return mi_realpath("/dev/../dev/null", nullptr); }
FRAME int kept_in_place(void* block) { return mi_reallocarr(&block, 60, 100); }
FRAME int kept_variable(char** value) { return mi_dupenv_s(value, nullptr, "COPIED"); }

FRAME void all_released() {
    char path[4096];
    CHECK(mi_realpath("/dev/null", path) == path);
    CHECK(mi_mallocn(SIZE_MAX / 2, 4) == nullptr);
    for (size_t size = 8; size < 3000; size += 8) {
        free(mi_mallocn(2, size));
        mi_free(malloc(size));
        mi_free_size(mi_new_n(1, size), size);
    }
}

int main() {
    Heap* heap = mi_heap_new();
    void* block = nullptr;
    CHECK(kept_aligned() && kept_array() && kept_text(heap) && kept_out(&block) == 0);
    CHECK(kept_recalloc(heap, first_owner(heap)) && kept_replaced(first_owner(heap)));
    char* value = nullptr;
    CHECK(kept_path() && kept_in_place(first_owner(heap)) == 0 && kept_variable(&value) == 0);
    all_released();
    puts("ok");
}
