#include <signal.h>
#include <unistd.h>

#include "target.h"

FRAME void early_block(void) { KEEP(malloc(1010)); }
FRAME void* released_last(void) { return malloc(2021); }
FRAME void scratch_work(void) {
    for (int i = 0; i < 5000; i++) free(malloc(16 + i % 200));
}
FRAME void final_block(void) { KEEP(malloc(3032)); }

int main(void) {
    early_block();
    void* p = released_last();
    puts("ok");
    fflush(stdout);
    scratch_work();
    final_block();
    free(p);
    kill(getpid(), SIGKILL);
}
