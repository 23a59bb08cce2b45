#include "target.h"

void free_sized(void* block, size_t size) __attribute__((weak));
void free_aligned_sized(void* block, size_t alignment, size_t size) __attribute__((weak));

FRAME void kept_block(void) { KEEP(malloc(321)); }

FRAME void sized_release(void) {
    void* p = malloc(700);
    free_sized ? free_sized(p, 700) : free(p);
    if (free_sized) free_sized(NULL, 0);
}

FRAME void aligned_release(void) {
    void* p = aligned_alloc(256, 1024);
    free_aligned_sized ? free_aligned_sized(p, 256, 1024) : free(p);
}

int main(void) {
    kept_block();
    for (int i = 0; i < 100; i++) sized_release(), aligned_release();
    puts("ok");
}
