#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "target.h"

enum { THREADS = 20 };

static pthread_key_t key;
static thread_local int key_rounds;

FRAME void* held_by_local() { return malloc(410); }
FRAME void* held_by_key() { return malloc(520); }
FRAME void local_keeps() { KEEP(malloc(130)); }
FRAME void key_keeps() { KEEP(malloc(17)); }
// libc frees this text when all destructors have run.
FRAME void held_by_libc() { KEEP(strerror(99999)); }

struct Local {
    void* block = held_by_local();
    ~Local() { local_keeps(), free(block); }
};

// Sets the key again, so that it also runs in the last round, after any profiler's destructor.
static void key_destructor(void* block) {
    key_keeps();
    free(block);
    if (++key_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(key, held_by_key());
}

static void* run_thread(void*) {
    thread_local Local local;
    KEEP(local.block);
    held_by_libc();
    pthread_setspecific(key, held_by_key());
    return nullptr;
}

int main() {
    KEEP(strerror(99999));  // whatever libc sets up once is not the threads' doing
    CHECK(!pthread_key_create(&key, key_destructor));
    pthread_t threads[THREADS];
    for (pthread_t& thread : threads) CHECK(!pthread_create(&thread, nullptr, run_thread, nullptr));
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
    puts("ok");
}
