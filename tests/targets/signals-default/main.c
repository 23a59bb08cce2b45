#include <signal.h>

#include "target.h"

FRAME void kept_block(void) { KEEP(malloc(100)); }

int main(void) {
    kept_block();
    sigset_t blocked;
    stack_t alternate;
    CHECK(!sigprocmask(SIG_BLOCK, NULL, &blocked) && !sigaltstack(NULL, &alternate));
    printf("alternate stack flags %d\n", alternate.ss_flags);
    for (int sig = 1; sig <= SIGRTMAX; sig++) {
        struct sigaction action;
        if (sigaction(sig, NULL, &action)) continue;  // libc's own signals
        if (action.sa_handler != SIG_DFL)
            printf("%d %s\n", sig, action.sa_handler == SIG_IGN ? "ignored" : "caught");
        if (sigismember(&blocked, sig)) printf("%d blocked\n", sig);
    }
}
