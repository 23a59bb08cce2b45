#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "target.h"

static void list_descriptors(const char* when) {
    printf("%s:", when);
    for (int fd = 0; fd < 4096; fd++) {
        const int flags = fcntl(fd, F_GETFD);
        if (flags >= 0) printf(" %d/%d", fd, flags);
    }
    puts("");
    fflush(stdout);
}

FRAME void thread_keeps(void) { KEEP(malloc(210)); }
FRAME void after_exec(void) { KEEP(malloc(420)); }

static void* run_thread(void* arg) {
    thread_keeps();
    list_descriptors("thread");
    return arg;
}

int main(int argc, char** argv) {
    list_descriptors("start");
    if (argc > 1) return after_exec(), 0;
    pid_t pid = fork();
    if (pid == 0) {
        free(malloc(10));
        list_descriptors("fork");
        return execl(argv[0], argv[0], "again", (char*)NULL);
    }
    expect_exit(pid, 0);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, run_thread, NULL) && !pthread_join(thread, NULL));
}
