// Runs itself by each of glibc 2.39's ways to spawn, with an empty environment. Each child keeps a block.
#include <spawn.h>

#include "target.h"

// Older headers lack them.
typedef int Spawn(int*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  char* const*, char* const*);
Spawn pidfd_spawn, pidfd_spawnp;

FRAME static void child_keeps(void) { KEEP(malloc(600)); }

int main(int count, char** words) {
    if (count > 1) return child_keeps(), 0;
    char* arguments[] = {words[0], "child", NULL};
    char* environment[] = {NULL};
    int child, status;
    CHECK(pidfd_spawn(&child, words[0], NULL, NULL, arguments, environment) == 0);
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(pidfd_spawnp(&child, words[0], NULL, NULL, arguments, environment) == 0);
    CHECK(wait(&status) > 0 && status == 0);
}
