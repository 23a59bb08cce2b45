#include "target.h"

FRAME void* at_the_bottom(size_t size) { return malloc(size); }

FRAME void* descend_level(int depth, size_t size) {
    void* p = depth > 1 ? descend_level(depth - 1, size) : at_the_bottom(size);
    KEEP(p);
    return p;
}

FRAME void north_root(void) { descend_level(2000, 100); }
FRAME void south_root(void) { descend_level(2000, 7); }
FRAME void shallow_root(void) { descend_level(10, 5000); }
FRAME void tidy_root(void) { free(descend_level(2000, 900)); }

int main(void) {
    for (int i = 0; i < 20; i++) north_root(), south_root(), shallow_root(), tidy_root();
    puts("ok");
}
