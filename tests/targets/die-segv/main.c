#include "target.h"

FRAME void early_block(void) { KEEP(malloc(2020)); }
FRAME void* released_last(void) { return malloc(4041); }
FRAME void scratch_work(void) {
    for (int i = 0; i < 5000; i++) free(malloc(16 + i % 200));
}
FRAME void final_block(void) { KEEP(malloc(6062)); }

int main(void) {
    early_block();
    void* p = released_last();
    puts("ok");
    fflush(stdout);
    scratch_work();
    final_block();
    free(p);
    volatile int* volatile nowhere = NULL;
    *nowhere = 1;
}
