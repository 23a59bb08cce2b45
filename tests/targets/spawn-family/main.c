#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"

FRAME void in_vforked(void) { KEEP(malloc(1111)); }
FRAME void in_spawned(void) { KEEP(malloc(2222)); }
FRAME void in_system(void) { KEEP(malloc(3333)); }
FRAME void in_popened(void) { KEEP(malloc(4444)); }
FRAME void child_scratch(void) { free(malloc(999)); }
FRAME void parent_afterwards(void) { KEEP(malloc(5555)); }

static int child(char role) {
    if (role == 'v') in_vforked();
    if (role == 's') in_spawned();
    if (role == 'y') in_system();
    if (role == 'p') in_popened();
    child_scratch();
    printf("child %c\n", role);
    return 0;
}

FRAME pid_t vfork_exec(const char* path) {
    pid_t pid = vfork();
    if (pid == 0) {
        execl(path, path, "v", (char*)NULL);
        _exit(127);
    }
    return pid;
}

int main(int argc, char** argv) {
    if (argc > 1) return child(argv[1][0]);
    expect_exit(vfork_exec("./missing"), 127);
    expect_exit(vfork_exec("./prog"), 0);

    pid_t pid;
    CHECK(!posix_spawn(&pid, "./prog", NULL, NULL, (char*[]){"./prog", "s", NULL}, environ));
    expect_exit(pid, 0);

    CHECK(system("./prog y") == 0);

    char line[32];
    FILE* pipe = popen("./prog p", "r");
    CHECK(pipe && fgets(line, sizeof line, pipe) && pclose(pipe) == 0);
    printf("read %s", line);
    parent_afterwards();
}
