// Limits its address space to what it needs for one more step, starts threads that each make the recorder
// take memory, and then takes that step: a malloc, a realloc, an mmap, or a thread with a large stack.
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "target.h"

enum { THREADS = 400, STEP = 64 << 20, SPARE = 2 << 20 };

static pthread_barrier_t everyone;

FRAME void member_keeps(void) { KEEP(malloc(10)); }

static void* member(void* arg) {
    pthread_barrier_wait(&everyone);
    member_keeps();
    pthread_barrier_wait(&everyone);
    pause();
    return arg;
}

static void* nothing(void* arg) { return arg; }

static int start(void* (*run)(void*), size_t stack) {
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, stack));
    return pthread_create(&thread, &attributes, run, NULL) == 0;
}

int main(int argc, char** argv) {
    CHECK(argc == 2 && !pthread_barrier_init(&everyone, NULL, THREADS + 1));
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < THREADS; i++) CHECK(start(member, 1 << 16));
    size_t pages = 0;
    CHECK(fscanf(fopen("/proc/self/statm", "r"), "%zu", &pages) == 1);
    const rlim_t limit = pages * 4096 + STEP + SPARE;
    CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}));
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);

    if (!strcmp(argv[1], "malloc")) CHECK(malloc(STEP));
    if (!strcmp(argv[1], "realloc")) CHECK(realloc(malloc(1), STEP));
    if (!strcmp(argv[1], "mmap")) CHECK(mmap(0, STEP, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    if (!strcmp(argv[1], "thread")) CHECK(start(nothing, STEP));
    if (!strcmp(argv[1], "too-much")) CHECK(!malloc(4 * STEP));
}
