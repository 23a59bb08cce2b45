#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "target.h"

static volatile sig_atomic_t ticks;

static void on_tick(int sig) { (void)sig, ticks++; }

FRAME void loop_keeps(void) { KEEP(malloc(24)); }
FRAME void loop_scratch(int i) { free(realloc(malloc(16 + i % 100), 300)); }

FRAME void interrupted_loop(void) {
    for (int i = 0; i < 500000; i++) {
        errno = EDOM;
        loop_scratch(i);
        if (i % 1000 == 0) loop_keeps();
        CHECK(errno == EDOM);
    }
}

int main(void) {
    CHECK(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick}, NULL));
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
    interrupted_loop();

    int ends[2];
    char byte;
    CHECK(!pipe(ends) && read(ends[0], &byte, 1) == -1 && errno == EINTR && ticks > 0);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL));
    puts("ok");
}
