#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target.h"

FRAME void in_bare_fork(void) { KEEP(malloc(1300)); }
FRAME void in_raw_clone(void) { KEEP(malloc(2600)); }
FRAME void parent_afterwards(void) { KEEP(malloc(3900)); }

static void run_child(pid_t pid, void (*body)(void), void* inherited) {
    if (pid == 0) {
        free(inherited);
        body();
        _exit(0);
    }
    expect_exit(pid, 0);
}

int main(void) {
    void* inherited = malloc(1300);
    run_child(_Fork(), in_bare_fork, inherited);
    run_child(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), in_raw_clone, inherited);
    free(inherited);
    parent_afterwards();
    puts("ok");
}
