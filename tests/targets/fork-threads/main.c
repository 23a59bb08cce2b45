#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"

enum { THREADS = 3, CHILDREN = 12 };

static atomic_bool stop;
static atomic_int started;

FRAME void* background_churn(void* arg) {
    started++;
    for (unsigned i = 1; !stop; i++) {
        free(realloc(malloc(16 + i % 500), 2000));
        if (i % 256 == 0) usleep(50);
    }
    return arg;
}

FRAME void child_keeps(int n) { KEEP(malloc(1000 + n)); }
FRAME void child_scratch(void) {
    for (int i = 0; i < 200; i++) free(malloc(24 + i));
}
FRAME void parent_afterwards(void) { KEEP(malloc(7777)); }

FRAME void child_body(int n, void* inherited) {
    free(inherited);
    child_keeps(n);
    child_scratch();
    if (n % 2) _exit(n);
    exit(n);
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, background_churn, NULL));
    while (started < THREADS) usleep(50);
    for (int n = 0; n < CHILDREN; n++) {
        void* inherited = malloc(1000 + n);
        pid_t pid = fork();
        if (pid == 0) child_body(n, inherited);
        int status;
        CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == n);
        free(inherited);
    }
    stop = 1;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    parent_afterwards();
    puts("ok");
}
