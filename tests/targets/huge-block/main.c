#include "target.h"

FRAME void* huge_kept(void) { return malloc((5UL << 30) + 7); }
FRAME void* huge_released(void) { return malloc((4UL << 30) + 1); }

int main(void) {
    void* released = huge_released();
    CHECK(released);
    free(released);
    CHECK(huge_kept());
    puts("ok");
}
