// Waits for SIGINT or SIGTERM, then a little for duplicates, and prints how many of each came.
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "target.h"

static volatile sig_atomic_t interrupts, terminations;

static void count(int sig) { sig == SIGINT ? interrupts++ : terminations++; }

FRAME void before_signal(void) { KEEP(malloc(1000)); }
FRAME void after_signal(void) { KEEP(malloc(2000)); }

int main(void) {
    signal(SIGINT, count), signal(SIGTERM, count);
    before_signal();
    CHECK(!close(creat("ready", 0600)));
    // Spinning takes the signal at once, before a duplicate could merge with it.
    while (!interrupts && !terminations) continue;
    for (int i = 0; i < 50; i++) usleep(10000);
    after_signal();
    printf("%d SIGINT, %d SIGTERM\n", interrupts, terminations);
    return 7;
}
