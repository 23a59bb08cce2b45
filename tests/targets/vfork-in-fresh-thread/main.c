#include <pthread.h>
#include <unistd.h>

#include "target.h"

static pthread_barrier_t spawned, both_started;

FRAME void worker_keeps(void) { KEEP(malloc(40)); }

FRAME void worker_scratch(int depth) {
    if (depth > 0) worker_scratch(depth - 1);
    free(malloc(16));
}

FRAME void work(void) {
    pthread_barrier_wait(&both_started);
    for (int i = 0; i < 10000; i++) {
        worker_scratch(i % 8);
        if (i % 100 == 0) worker_keeps();
    }
}

FRAME void* spawner(void* arg) {
    const pid_t child = vfork();
    if (child == 0) _exit(execl("/bin/true", "true", (char*)NULL));
    expect_exit(child, 0);
    pthread_barrier_wait(&spawned);
    work();
    return arg;
}

FRAME void* newcomer(void* arg) {
    worker_scratch(0);
    work();
    return arg;
}

int main(void) {
    pthread_t first, second;
    CHECK(!pthread_barrier_init(&spawned, NULL, 2) && !pthread_barrier_init(&both_started, NULL, 2));
    CHECK(!pthread_create(&first, NULL, spawner, NULL));
    pthread_barrier_wait(&spawned);
    CHECK(!pthread_create(&second, NULL, newcomer, NULL));
    CHECK(!pthread_join(first, NULL) && !pthread_join(second, NULL));
    puts("ok");
}
