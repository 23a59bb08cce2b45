// Threads that run scripts, and threads that only make noise while something else happens.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "hostile.h"

enum { MAX_THREADS = 24, NOISE_THREADS = 2 };

typedef struct {
    pthread_t thread;
    Script script;
    void* stack;
} Worker;

typedef struct {
    sem_t arrived, resumed;
    atomic_bool done;
} World;

static pthread_key_t key;
static __thread World* world;

static pthread_t start(void* (*function)(void*), void* argument, void* stack) {
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0);
    if (stack != NULL) CHECK(pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0);
    CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
    return thread;
}

static FRAME void destructor_main(void* script) { churn(script); }

static FRAME void* thread_main(void* script) {
    run_script(script);
    if (below(script, 2) == 0) CHECK(pthread_setspecific(key, script) == 0);
    if (below(script, 4) == 0) pthread_exit(NULL);
    return NULL;
}

void start_threads(Script* script) {
    const bool crowd = below(script, 16) == 0;
    const uint64_t count = crowd ? MAX_THREADS : 1 + below(script, 3);
    Worker workers[count];
    for (Worker* worker = workers; worker < workers + count; worker++) {
        worker->script = child_script(script);
        if (crowd) worker->script.fuel = 0;
        worker->stack = below(script, 3) == 0 ? map_stack() : NULL;
        worker->thread = start(thread_main, &worker->script, worker->stack);
    }
    trade_blocks(script);
    for (Worker* worker = workers; worker < workers + count; worker++) {
        CHECK(pthread_join(worker->thread, NULL) == 0);
        observe(script, worker->script.digest);
        if (worker->stack != NULL) CHECK(munmap(worker->stack, STACK_SIZE) == 0);
    }
}

// The ledger leaves these blocks out, since the process may end in the middle of a call.
static FRAME void* make_noise(void* argument) {
    world = argument;
    sem_post(&world->arrived);
    for (size_t round = 0; !world->done; round++) {
        free(realloc(malloc(100), 100 + round % 2000));
        if (round % 64 == 0) sched_yield();
    }
    return NULL;
}

static void wait_for(sem_t* semaphore, int count) {
    while (count > 0) count -= sem_wait(semaphore) == 0;
}

static void start_world(World* noisy, pthread_t* threads) {
    noisy->done = false;
    CHECK(sem_init(&noisy->arrived, 0, 0) == 0 && sem_init(&noisy->resumed, 0, 0) == 0);
    for (int i = 0; i < NOISE_THREADS; i++) threads[i] = start(make_noise, noisy, NULL);
    wait_for(&noisy->arrived, NOISE_THREADS);
}

void start_noise(void) {
    static World endless;
    pthread_t threads[NOISE_THREADS];
    start_world(&endless, threads);
}

static void on_stop(int number) {
    (void)number;
    sem_post(&world->arrived);
    wait_for(&world->resumed, 1);
}

// Stops threads wherever they are, as a garbage collector does, and goes on working meanwhile.
void stop_the_world(Script* script) {
    World noisy;
    pthread_t threads[NOISE_THREADS];
    start_world(&noisy, threads);
    for (int i = 0; i < NOISE_THREADS; i++) CHECK(pthread_kill(threads[i], SIGUSR2) == 0);
    wait_for(&noisy.arrived, NOISE_THREADS);
    for (uint64_t left = below(script, 100); left > 0; left--) map_and_unmap();
    noisy.done = true;
    for (int i = 0; i < NOISE_THREADS; i++) sem_post(&noisy.resumed);
    for (int i = 0; i < NOISE_THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

__attribute__((constructor)) static void prepare_threads(void) {
    CHECK(pthread_key_create(&key, destructor_main) == 0 && signal(SIGUSR2, on_stop) != SIG_ERR);
}
