#include "sandbox.h"

FRAME void before(void) { KEEP(malloc(1000)); }
FRAME void confined(void) { KEEP(malloc(2000)); }

// Many stacks, on pages that no stack has used, and more events than a ring holds.
FRAME void scratch(int depth) {
    char room[300];
    KEEP(room);
    for (int i = 0; i < 500; ++i) {
        void* block = malloc(i);
        KEEP(block);
        free(block);
    }
    if (depth > 0) scratch(depth - 1);
    KEEP(room);
}

int main(void) {
    before();
    struct sock_filter steps[] = {
        LOAD(nr),
        ON(SYS_write, ALLOW),
        ON(SYS_exit_group, ALLOW),
        ON(SYS_brk, ALLOW),
        ON(SYS_clone, ALLOW),
#if __GLIBC_MINOR__ >= 41
        ON(SYS_rt_sigprocmask, ALLOW),
#endif
        ON(SYS_set_robust_list, ALLOW),
        ON(SYS_wait4, ALLOW),
        KILL
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)) == 0);
    confined();
    scratch(2000);
    const pid_t child = fork();
    if (child == 0) {
        scratch(1);
        return 7;
    }
    expect_exit(child, 7);
    CHECK(write(1, "ok\n", 3) == 3);
}
