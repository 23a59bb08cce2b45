#include <errno.h>
#include <ucontext.h>

#include "sandbox.h"

static ucontext_t scheduler, fiber;
static char stack[64 * 1024];

FRAME void fiber_keeps(void) { KEEP(malloc(1000)); }

FRAME void large_frame(void) {
    char room[10000];
    KEEP(room);
    fiber_keeps();
}

FRAME void fiber_entry(void) { large_frame(); }

int main(int count, char** words) {
    if (count == 1) {
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8) == -1 && errno == EFAULT);
        struct sock_filter steps[] = {LOAD(nr), ON(SYS_process_vm_readv, KILL), ALLOW};
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)) == 0);
    }
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, fiber_entry, 0);
    swapcontext(&scheduler, &fiber);
    if (count == 1) CHECK(system("./prog child") == 0), puts("ok");
}
