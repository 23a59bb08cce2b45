// Enters another root folder and network namespace, and runs a command there in one of the ways that programs
// do. It needs the rights of root, if only in a user namespace. As the command, it holds some bytes, and
// fails if anything of memreel's is left for it to see. Usage: jailer
// exec|fork|vfork|clone|spawn|thread|system|fexecve ROOT PROGRAM [ARGUMENT...]
//        jailer hold BYTES [PROGRAM ARGUMENT...]
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target.h"

// In a library that only the new root has.
void* hold_in_library(size_t bytes);

static char** command;
static const char* root;

static void expect_no_copy_in(const char* path) {
    DIR* folder = opendir(path);
    if (folder == NULL) return;
    for (const struct dirent* entry; (entry = readdir(folder)) != NULL;)
        CHECK(strstr(entry->d_name, "memreel") == NULL);
    closedir(folder);
}

static void expect_nothing_left(void) {
    for (int descriptor = 3; descriptor < 100; ++descriptor) CHECK(fcntl(descriptor, F_GETFD) < 0);
    expect_no_copy_in("/");
    expect_no_copy_in("/tmp");
}

static void enter(int namespaces) {
    CHECK(unshare(namespaces) == 0 && chroot(root) == 0 && chdir("/") == 0);
    // It can be run, but is no program.
    CHECK(execl("/bin/junk", "junk", NULL) != 0);
    expect_nothing_left();
}

static void* enter_and_spawn(void* child) {
    enter(CLONE_NEWNET);
    CHECK(posix_spawn(child, command[0], NULL, NULL, command, environ) == 0);
    return NULL;
}

int main(int count, char** words) {
    CHECK(count > 2);
    const char* way = words[1];
    root = words[2];
    command = words + 3;
    pid_t child = 0;
    pthread_t thread;
    if (strcmp(way, "hold") == 0) {
        expect_nothing_left();
        const char* preload = getenv("LD_PRELOAD");
        CHECK(preload == NULL || *preload == '\0' || access(preload, R_OK) == 0);
        CHECK(hold_in_library(strtoul(words[2], NULL, 10)) != NULL);
        if (command[0] == NULL) return 0;
        CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    } else if (strcmp(way, "spawn") == 0) {
        enter_and_spawn(&child);
    } else if (strcmp(way, "thread") == 0) {
        CHECK(pthread_create(&thread, NULL, enter_and_spawn, &child) == 0 && pthread_join(thread, NULL) == 0);
    } else if (strcmp(way, "system") == 0) {
        enter(CLONE_NEWNET);
        return system(command[0]) != 0;
    } else if (strcmp(way, "fexecve") == 0) {
        enter(CLONE_NEWNET);
        CHECK(fexecve(open(command[0], O_RDONLY | O_CLOEXEC), command, environ) == 0);
    } else {
        if (strcmp(way, "fork") == 0) child = fork();
        if (strcmp(way, "vfork") == 0) child = vfork();
        if (strcmp(way, "clone") == 0)
            child = (pid_t)syscall(SYS_clone, CLONE_NEWNET | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
        if (child == 0) {
            enter(strcmp(way, "clone") == 0 ? 0 : CLONE_NEWNET);
            CHECK(execv(command[0], command) == 0);
        }
    }
    expect_exit(child, 0);
}
