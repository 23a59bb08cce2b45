#include <malloc.h>
#include <pthread.h>

#include "target.h"

enum { THREADS = 4, ROUNDS = 30000 };

FRAME void* seed_block(void) { return malloc(40); }
FRAME void* move_block(void* p) { return realloc(p, 600); }
FRAME void take_vacated(void) { KEEP(malloc(39)); }

FRAME void* racer_loop(void* arg) {
    for (int i = 0; i < ROUNDS; i++) {
        void* p = seed_block();
        take_vacated(); /* also a neighbour that stops p from growing in place */
        p = move_block(p);
        if (i % 100) free(p);
    }
    return arg;
}

int main(void) {
    pthread_t threads[THREADS];
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, racer_loop, NULL));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    puts("ok");
}
