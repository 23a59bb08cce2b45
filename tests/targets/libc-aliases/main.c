#include "target.h"

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void* __libc_valloc(size_t size);
void* __libc_pvalloc(size_t size);
void __libc_free(void* block);
// Only programs that were linked before glibc 2.26 have it.
void old_cfree(void* block);
#if defined(__x86_64__)
__asm__(".symver old_cfree, cfree@GLIBC_2.2.5");
#else
__asm__(".symver old_cfree, cfree@GLIBC_2.17");
#endif

FRAME void kept_by_aliases(void) {
    KEEP(__libc_malloc(100));
    KEEP(__libc_calloc(2, 1000));
    KEEP(__libc_memalign(64, 30000));
    KEEP(__libc_valloc(400000));
    KEEP(__libc_pvalloc(5000000));
}

FRAME void* first_owner(void) { return malloc(77); }
FRAME void kept_grown(void* block) { KEEP(__libc_realloc(block, 7700)); }

FRAME void all_released(void) {
    __libc_free(malloc(110));
    old_cfree(malloc(220));
    free(__libc_malloc(330));
}

int main(void) {
    kept_by_aliases();
    kept_grown(first_owner());
    all_released();
    puts("ok");
}
