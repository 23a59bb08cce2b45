// Usage: refuse_advice ADVICE ADVICE COMMAND...  Runs the command as on a kernel that does not know these two
// kinds of madvise.
#include <errno.h>

#include "sandbox.h"

int main(int argc, char** argv) {
    CHECK(argc > 3);
    struct sock_filter steps[] = {LOAD(nr),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 1, 0),
                                  ALLOW,
                                  LOAD(args[2]),
                                  ON(atoi(argv[1]), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL)),
                                  ON(atoi(argv[2]), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL)),
                                  ALLOW};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)));
    return execvp(argv[3], argv + 3);
}
