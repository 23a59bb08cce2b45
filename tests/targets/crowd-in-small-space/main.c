#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include "target.h"

// AArch64 allows no smaller stack, and its guard has 64 KiB.
#if defined(__x86_64__)
enum { THREADS = 1000, STACK = 64 << 10, SPACE = 128 << 20 };
#else
enum { THREADS = 1000, STACK = 128 << 10, SPACE = 256 << 20 };
#endif

static pthread_barrier_t everyone;

FRAME void member_keeps(void) { KEEP(malloc(52)); }

static void* run_thread(void* arg) {
    pthread_barrier_wait(&everyone);
    member_keeps();
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    return arg;
}

static int count_mappings(void) {
    FILE* maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    int lines = 0;
    for (int c; (c = getc(maps)) != EOF;) lines += c == '\n';
    fclose(maps);
    return lines;
}

int main(void) {
    mallopt(M_ARENA_MAX, 1);
    CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){SPACE, SPACE}));
    pthread_t threads[THREADS];
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, STACK));
    CHECK(!pthread_barrier_init(&everyone, NULL, THREADS + 1));
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], &attributes, run_thread, NULL));
    const int before = count_mappings();
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    CHECK(count_mappings() < before + 64);
    pthread_barrier_wait(&everyone);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    puts("ok");
}
