// Allocates after fork, after the bare system call, and after vfork.
#include <sys/syscall.h>
#include <unistd.h>

#include "target.h"

FRAME void child_keeps(void) { KEEP(malloc(100)); }
FRAME void parent_keeps(void) { KEEP(malloc(7)); }

static void follow(pid_t child) {
    if (child == 0) child_keeps(), _exit(0);
    expect_exit(child, 0);
    parent_keeps();
}

int main(void) {
    follow(fork());
    follow(syscall(SYS_fork));
    const pid_t child = vfork();
    if (child == 0) _exit(execl("/bin/true", "true", (char*)NULL));
    follow(child);
}
