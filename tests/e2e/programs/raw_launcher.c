// Usage: raw_launcher clean|inherit|replace|helper PROGRAM [ARGUMENT...]
// Runs a program by system calls of its own, as Go's runtime does: in a child with an empty environment or
// with this one, or in place of itself with an empty one. `helper` makes a child that runs nothing.
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"

int main(int argc, char** argv) {
    char* empty[] = {NULL};
    if (argc < 3) return 2;
    if (strcmp(argv[1], "replace") == 0 || raw_system_call(SYS_clone, SIGCHLD, 0, 0) == 0) {
        if (strcmp(argv[1], "helper") == 0) raw_system_call(SYS_exit_group, 0, 0, 0);
        raw_system_call(SYS_execve, (long)argv[2], (long)(argv + 2),
                        (long)(strcmp(argv[1], "inherit") == 0 ? environ : empty));
        raw_system_call(SYS_exit_group, 127, 0, 0);
    }
    int status = 0;
    raw_system_call(SYS_exit_group, wait(&status) > 0 && status == 0 ? 0 : 1, 0, 0);
}
