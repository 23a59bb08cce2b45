#include <malloc.h>
#include <stdint.h>

#include "target.h"

FRAME void* kept_pages(void) { return pvalloc(5000); }
FRAME void released_pages(void) { free(pvalloc(100)); }

int main(void) {
    void* p = kept_pages();
    CHECK(p && (uintptr_t)p % 4096 == 0 && malloc_usable_size(p) >= 8192);
    puts("ok");
    released_pages();
}
