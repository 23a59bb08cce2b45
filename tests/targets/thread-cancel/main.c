#include <pthread.h>

#include "target.h"

enum { THREADS = 4 };

static pthread_barrier_t cancelled;

FRAME void* held_until_cleanup(void) { return malloc(950); }
FRAME void pending_scratch(void) { free(malloc(48)); }
FRAME void pending_keeps(void) { KEEP(malloc(190)); }
FRAME void cleanup_keeps(void* held) {
    KEEP(malloc(380));
    free(held);
}

static void* run_thread(void* finished) {
    pthread_barrier_wait(&cancelled);
    pthread_cleanup_push(cleanup_keeps, held_until_cleanup());
    for (int i = 0; i < 100000; i++) pending_scratch();
    pending_keeps();
    *(int*)finished = 1;
    pthread_testcancel();
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    int finished[THREADS] = {0};
    CHECK(!pthread_barrier_init(&cancelled, NULL, THREADS + 1));
    for (int i = 0; i < THREADS; i++) {
        CHECK(!pthread_create(&threads[i], NULL, run_thread, &finished[i]) && !pthread_cancel(threads[i]));
    }
    pthread_barrier_wait(&cancelled);
    for (int i = 0; i < THREADS; i++) {
        void* result;
        CHECK(!pthread_join(threads[i], &result) && result == PTHREAD_CANCELED && finished[i]);
    }
    puts("ok");
}
