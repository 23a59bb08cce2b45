#include <signal.h>
#include <sys/time.h>
#include <time.h>

#include "target.h"

enum { SIGNALS = 300 };

static volatile sig_atomic_t signals;

// The thread is never inside malloc itself.
FRAME void on_timer(int number) {
    (void)number;
    KEEP(malloc(100));
    signals++;
}

FRAME int without_frame(int value) { return value * 3 + 1; }

FRAME void with_frame(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (int i = 0; i < 8; i++) KEEP(abs(without_frame(i)));
}

FRAME void spins(void) {
    // One at a time, so that the thread moves on between them however slow the handler is.
    for (int sent = 0; sent < SIGNALS; sent++) {
        CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL));
        while (signals == sent) with_frame();
    }
}

int main(void) {
    signal(SIGALRM, on_timer);
    spins();
    puts("ok");
}
