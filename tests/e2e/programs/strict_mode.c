// Allocates in the strict mode of seccomp, which also takes the processor's clock away.
#include "sandbox.h"

FRAME void before(void) { KEEP(malloc(1000)); }

int main(void) {
    before();
    // In a container that has a filter already, the kernel refuses.
    const int refused = prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    KEEP(malloc(2000));
    CHECK(write(1, refused ? "refused" : "entered", 7) == 7);
    syscall(SYS_exit, 0);
}
