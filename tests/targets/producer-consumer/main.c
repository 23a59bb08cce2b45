#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "target.h"

enum { PAIRS = 2, MESSAGES = 40000, SLOTS = 256, SIZE = 56 };

struct queue {
    void* slot[SLOTS];
    atomic_uint head, tail;
};

FRAME void* make_message(void) { return malloc(SIZE); }
FRAME void keep_receipt(void) { KEEP(malloc(SIZE)); }
FRAME void keep_archive(void) { KEEP(malloc(SIZE - 1)); }

FRAME void* producer_loop(void* arg) {
    struct queue* q = arg;
    for (unsigned i = 0; i < MESSAGES; i++) {
        while (i - q->tail == SLOTS) usleep(20);
        q->slot[i % SLOTS] = make_message();
        q->head = i + 1;
        if (i % 10 == 0) keep_archive();
    }
    return NULL;
}

FRAME void* consumer_loop(void* arg) {
    struct queue* q = arg;
    for (unsigned i = 0; i < MESSAGES; i++) {
        while (q->head == i) usleep(20);
        free(q->slot[i % SLOTS]);
        q->tail = i + 1;
        if (i % 8 == 0) keep_receipt();
    }
    return NULL;
}

int main(void) {
    static struct queue queues[PAIRS];
    pthread_t threads[2 * PAIRS];
    for (int i = 0; i < 2 * PAIRS; i++)
        CHECK(!pthread_create(&threads[i], NULL, i % 2 ? consumer_loop : producer_loop, &queues[i / 2]));
    for (int i = 0; i < 2 * PAIRS; i++) pthread_join(threads[i], NULL);
    puts("ok");
}
