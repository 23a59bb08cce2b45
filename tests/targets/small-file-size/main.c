#include <sys/resource.h>
#include <unistd.h>

#include "target.h"
#include "workers.h"

FRAME void forked_keeps(void) { KEEP(malloc(730)); }

int main(int argc, char** argv) {
    if (argc > 1) return run_threads(), 0;
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}));
    pid_t pid = fork();
    if (pid == 0) {
        forked_keeps();
        return execl(argv[0], argv[0], "again", (char*)NULL);
    }
    expect_exit(pid, 0);
    run_threads();
    puts("ok");
}
