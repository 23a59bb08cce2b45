// Like a garbage collector: suspends a thread wherever it is, and meanwhile reports blocks of its own.
#include <memreel/memreel.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "target.h"

static memreel_heap heap;
static sem_t suspended, resumed;
static volatile unsigned turns;

static void report_block(char* block) {
    memreel_allocate(heap, block, 1 << 16);
    memreel_free(heap, block);
}

static void on_suspend(int sig) {
    (void)sig, sem_post(&suspended);
    while (sem_wait(&resumed) != 0) continue;
}

static void* mutate(void* block) {
    for (;; turns++) report_block(block);
}

int main(void) {
    static char space[2][1 << 16];
    pthread_t mutator;
    heap = memreel_heap_create("objects");
    signal(SIGUSR1, on_suspend);
    CHECK(!sem_init(&suspended, 0, 0) && !sem_init(&resumed, 0, 0));
    CHECK(!pthread_create(&mutator, NULL, mutate, space[0]));
    for (int i = 0; i < 100; i++) {
        for (const unsigned before = turns; turns == before;) usleep(50);
        CHECK(!pthread_kill(mutator, SIGUSR1) && !sem_wait(&suspended));
        report_block(space[1]);
        sem_post(&resumed);
    }
}
