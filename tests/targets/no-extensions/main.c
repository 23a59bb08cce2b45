#include <dlfcn.h>

#include "target.h"

__attribute__((weak)) void* mallocx(size_t size, int flags);

FRAME void* kept(void) { return mallocx != NULL ? NULL : malloc(77); }

int main(void) {
    CHECK(kept() && dlsym(RTLD_DEFAULT, "mi_malloc") == NULL);
    puts("ok");
}
