#include <string.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "target.h"

static void* (*volatile allocate)(size_t);
static void (*volatile release)(void*);

FRAME void direct_keeps(void) { KEEP(malloc(510)); }
FRAME void pointer_keeps(void) { KEEP(allocate(1020)); }
FRAME void pointer_scratch(void) { release(allocate(64)); }

int main(void) {
    allocate = malloc, release = free;
#ifdef __GLIBC__
    KEEP(gnu_get_libc_version);
#endif
    KEEP(strchr);
    direct_keeps(), pointer_keeps(), pointer_scratch();
    puts("ok");
}
