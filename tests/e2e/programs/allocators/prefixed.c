// jemalloc under a prefix, beside libc's malloc.
#include <string.h>

#include "target.h"

void* my_malloc(size_t size);
void* my_rallocx(void* block, size_t size, int flags);
void my_sdallocx(void* block, size_t size, int flags);

void** held;

FRAME void hold(void) {
    held = my_malloc(2000 * sizeof *held);
    for (int i = 0; i < 2000; ++i) held[i] = memset(my_malloc(4000), 1, 4000);
}
FRAME void lose(void) {
    for (int i = 0; i < 1000; ++i) KEEP(my_rallocx(my_malloc(10), 130, 0));
}
FRAME void from_libc(void) { KEEP(malloc(123)); }

int main(void) {
    hold();
    lose();
    from_libc();
    my_sdallocx(my_malloc(50), 50, 0);
    return 0;
}
