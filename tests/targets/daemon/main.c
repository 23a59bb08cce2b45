#include <unistd.h>

#include "target.h"

FRAME void daemon_keeps(void) { KEEP(malloc(8800)); }
FRAME void launcher_keeps(void) { KEEP(malloc(660)); }

int main(void) {
    int ancestors[2];
    CHECK(!pipe(ancestors));
    pid_t pid = fork();
    if (pid != 0) {
        expect_exit(pid, 0);
        launcher_keeps();
        return 5;
    }
    CHECK(setsid() > 0 && !chdir("/"));
    if (fork() != 0) _exit(0);

    char byte;
    close(ancestors[1]);
    CHECK(read(ancestors[0], &byte, 1) == 0);
    usleep(200000);  // time for a profiler to finish too early
    daemon_keeps();
    puts("ok");
}
