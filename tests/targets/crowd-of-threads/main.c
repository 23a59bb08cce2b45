#include <pthread.h>
#include <stdint.h>

#include "target.h"

enum { THREADS = 500 };

static pthread_barrier_t all_alive;
static void* blocks[THREADS];

FRAME void* for_neighbour(void) { return malloc(300); }
FRAME void member_keeps(void) { KEEP(malloc(52)); }

static void* run_thread(void* arg) {
    const intptr_t self = (intptr_t)arg;
    blocks[self] = for_neighbour();
    pthread_barrier_wait(&all_alive);
    free(blocks[(self + 1) % THREADS]);
    member_keeps();
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    CHECK(!pthread_barrier_init(&all_alive, NULL, THREADS));
    for (intptr_t i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, run_thread, (void*)i));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    puts("ok");
}
