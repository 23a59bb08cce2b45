#include <signal.h>
#include <sys/time.h>

#include "target.h"

enum { TICKS = 1000 };

static volatile sig_atomic_t ticks;

FRAME void handler_keeps(void) { KEEP(malloc(30)); }
FRAME void scratch(void) { free(realloc(calloc(1, 16), 100)); }

FRAME void on_tick(int sig) {
    (void)sig, scratch();
    if (ticks < TICKS) handler_keeps(), ticks++;
}

int main(void) {
    signal(SIGALRM, on_tick);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
    // realloc publishes an intent only once a handler has been seen. handler-in-allocator tests the first.
    while (ticks < TICKS / 10) free(malloc(8));
    while (ticks < TICKS) scratch();
    signal(SIGALRM, SIG_IGN);
    puts("ok");
}
