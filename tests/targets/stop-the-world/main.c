#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "target.h"

enum { MUTATORS = 8, STOPS = 2, BLOCKS = 1000000 };

static sem_t suspended, resumed;
static atomic_int running, finished;

static void on_suspend(int sig) {
    (void)sig;
    int saved = errno;
    running--;
    sem_post(&suspended);
    while (sem_wait(&resumed)) continue;
    running++;
    errno = saved;
}

FRAME void mutator_scratch(void) { free(realloc(malloc(40), 90)); }
FRAME void mutator_keeps(void) { KEEP(malloc(450)); }
FRAME void sweeper_scratch(void) { free(malloc(64)); }
FRAME void sweeper_keeps(void) { KEEP(malloc(32)); }

static void* mutate(void* arg) {
    mutator_keeps();
    running++;
    while (!finished) mutator_scratch();
    return arg;
}

FRAME void world_stopped(void) {
    for (int i = 0; i < BLOCKS; i++) i % 1000 ? sweeper_scratch() : sweeper_keeps();
}

int main(void) {
    mallopt(M_ARENA_MAX, 2 * MUTATORS);  // so that no suspended thread holds the lock of main's arena
    CHECK(!sem_init(&suspended, 0, 0) && !sem_init(&resumed, 0, 0));
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_suspend}, NULL));
    pthread_t threads[MUTATORS];
    for (int i = 0; i < MUTATORS; i++) CHECK(!pthread_create(&threads[i], NULL, mutate, NULL));
    for (int stop = 0; stop < STOPS; stop++) {
        while (running < MUTATORS) usleep(1000);
        for (int i = 0; i < MUTATORS; i++) CHECK(!pthread_kill(threads[i], SIGUSR1));
        for (int i = 0; i < MUTATORS; i++) sem_wait(&suspended);
        world_stopped();
        for (int i = 0; i < MUTATORS; i++) sem_post(&resumed);
    }
    finished = 1;
    for (int i = 0; i < MUTATORS; i++) pthread_join(threads[i], NULL);
    puts("ok");
}
