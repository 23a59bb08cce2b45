#include <elf.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "sandbox.h"

FRAME void confined_keeps(void) { KEEP(malloc(900)); }

static long word_at(pid_t child, const long* address) {
    return ptrace(PTRACE_PEEKDATA, child, address, NULL);
}

// The child has stopped at its first instruction, with its arguments, environment and auxiliary vector on its
// stack.
static void hide_vdso(pid_t child) {
    struct user_regs_struct registers;
    CHECK(ptrace(PTRACE_GETREGSET, child, (void*)NT_PRSTATUS,
                 &(struct iovec){&registers, sizeof registers}) == 0);
#if defined(__x86_64__)
    const long* at = (const long*)registers.rsp;
#else
    const long* at = (const long*)registers.sp;
#endif
    at += word_at(child, at) + 2;
    while (word_at(child, at++) != 0) {
    }
    for (; word_at(child, at) != AT_NULL; at += 2)
        CHECK(word_at(child, at) != AT_SYSINFO_EHDR ||
              ptrace(PTRACE_POKEDATA, child, at, (void*)AT_IGNORE) == 0);
}

int main(int count, char** words) {
    if (count > 1) {
        CHECK(getauxval(AT_SYSINFO_EHDR) == 0);
        struct sock_filter steps[] = {LOAD(nr), ON(SYS_clock_gettime, KILL), ALLOW};
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)) == 0);
        return confined_keeps(), 0;
    }
    const pid_t child = fork();
    if (child == 0) {
        CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
        execl(words[0], words[0], "confined", NULL);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
    hide_vdso(child);
    CHECK(ptrace(PTRACE_DETACH, child, NULL, NULL) == 0);
    expect_exit(child, 0);
    puts("ok");
}
