// Runs a command in one of the ways that programs do.
// Usage: launcher exec|fork|clone|spawn|system here|sandbox PROGRAM [ARGUMENT...]
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target.h"

static void refuse_connections(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ECONNREFUSED),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int count, char** words) {
    CHECK(count > 3);
    const char* way = words[1];
    char** command = words + 3;
    pid_t child = 0;
    if (strcmp(way, "fork") == 0) child = fork();
    if (strcmp(way, "clone") == 0) child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0 && strcmp(words[2], "sandbox") == 0) refuse_connections();
    if (strcmp(way, "system") == 0) return system(command[0]) != 0;
    if (strcmp(way, "spawn") == 0) CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    if (child == 0) CHECK(execv(command[0], command) == 0);
    expect_exit(child, 0);
}
