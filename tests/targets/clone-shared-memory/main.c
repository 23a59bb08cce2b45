#include <sched.h>
#include <signal.h>

#include "target.h"

static _Alignas(16) char stack[1 << 18];

FRAME void task_keeps(void) { KEEP(malloc(50)); }
FRAME void task_scratch(void) { free(realloc(calloc(1, 16), 32)); }

FRAME void work(void) {
    for (int i = 0; i < 100000; i++) {
        task_scratch();
        if (i % 1000 == 0) task_keeps();
    }
}

FRAME int cloned(void* arg) { return work(), arg != NULL; }

int main(void) {
    const pid_t child = clone(cloned, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    work();
    expect_exit(child, 0);
    puts("ok");
}
