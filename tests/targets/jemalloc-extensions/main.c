#include "plugin.h"

// Weak, as in programs that look for jemalloc at run time.
__attribute__((weak)) void* mallocx(size_t size, int flags);
void* rallocx(void* block, size_t size, int flags);
size_t xallocx(void* block, size_t size, size_t extra, int flags);
void dallocx(void* block, int flags);
void sdallocx(void* block, size_t size, int flags);

void* (*volatile in_data)(size_t, int) = mallocx;

FRAME void* direct(void) { return mallocx(1001, 0); }
FRAME void* through_data(void) { return in_data(2002, 0); }
FRAME void* through_dlsym(void) { return ((void* (*)(size_t, int))dlsym(RTLD_DEFAULT, "mallocx"))(3003, 0); }
FRAME void* first_owner(size_t size) { return malloc(size); }
FRAME void* moved(void* block) { return rallocx(block, 40004, 0); }
FRAME void resized(void* block) { CHECK(xallocx(block, 110, 0, 0) >= 110); }
FRAME void* kept_as_it_was(void) { return mallocx(50, 0); }
FRAME void* from_plugin(void) { return load_plugin("./plugin.so")(600); }

FRAME void all_released(void) {
    for (size_t size = 8; size < 3000; size += 8) {
        free(mallocx(size, 0));
        dallocx(malloc(size), 0);
        sdallocx(mallocx(size, 0), size, 0);
    }
}

int main(void) {
    CHECK(mallocx != NULL && in_data == mallocx);
    CHECK(direct() && through_data() && through_dlsym() && moved(first_owner(20)) && from_plugin());
    resized(first_owner(100));
    CHECK(xallocx(kept_as_it_was(), 5000, 0, 0) < 5000);
    all_released();
    puts("ok");
}
