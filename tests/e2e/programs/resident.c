// Programs whose resident memory has a known cause, chosen by the first argument.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"

enum { kMiB = 1 << 20, kPairs = 50000, kThreads = 16, kBurstBlocks = 4000 };

static void* touched(void* memory, size_t size) {
    CHECK(memory != NULL && memory != MAP_FAILED);
    return memset(memory, 1, size);
}

FRAME static void* map(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

FRAME static void* survivor(void) { return touched(malloc(24), 24); }

FRAME static void pinning(void) {
    static void* buffers[kPairs];
    for (int i = 0; i < kPairs; i++) {
        buffers[i] = touched(malloc(4000), 4000);
        KEEP(survivor());
    }
    for (int i = 0; i < kPairs; i++) free(buffers[i]);
}

FRAME static void untouched(void) {
    for (int i = 0; i < 5; i++) KEEP(malloc(1000000000));
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;

static void* burst(void* unused) {
    void* blocks[kBurstBlocks];
    pthread_mutex_lock(&turn);
    for (int i = 0; i < kBurstBlocks; i++) blocks[i] = touched(malloc(2000), 2000);
    KEEP(malloc(2000));
    for (int i = 0; i < kBurstBlocks; i++) free(blocks[i]);
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&all_done);
    return unused;
}

static void arenas(void) {
    pthread_t threads[kThreads];
    pthread_barrier_init(&all_done, NULL, kThreads);
    for (int i = 0; i < kThreads; i++) pthread_create(&threads[i], NULL, burst, NULL);
    for (int i = 0; i < kThreads; i++) pthread_join(threads[i], NULL);
}

FRAME static void leak_mapping(void) { touched(map(40 * kMiB), 40 * kMiB); }

FRAME static void cut_mapping(void) {
    char* memory = map(16 * kMiB);
    CHECK(munmap(memory + 4 * kMiB, 2 * kMiB) == 0);
    CHECK(mmap(memory, kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == memory);
}

FRAME static void grow_mapping(void* old) {
    CHECK(mremap(old, kMiB, 3 * kMiB, MREMAP_MAYMOVE) != MAP_FAILED);
}
FRAME static void move_break(void) { CHECK(sbrk(8192) != MAP_FAILED && sbrk(-4096) != MAP_FAILED); }

FRAME static void vast(void) {
    char* memory = map((size_t)4 << 40);
    for (size_t i = 0; i < 4; i++) touched(memory + (i << 30), 8 * kMiB);
}

// The wait earns the allowance for a sample.
FRAME static void brief_block(void) {
    usleep(150000);
    free(touched(malloc(200 * kMiB), 200 * kMiB));
}

static void inherited(void) {
    void* freed = touched(malloc(10 * kMiB), 10 * kMiB);
    KEEP(touched(malloc(30 * kMiB), 30 * kMiB));
    if (fork() == 0) {
        free(freed);
        KEEP(touched(malloc(5 * kMiB), 5 * kMiB));
        _exit(3);
    }
    wait(NULL);
}

FRAME static void decoded(void) { KEEP(touched(malloc(20 * kMiB), 20 * kMiB)); }

// jemalloc puts these in a class of 20,480 bytes.
FRAME static void replies(void) {
    for (int i = 0; i < 2000; i++) KEEP(touched(malloc(16400), 16400));
}

FRAME static void* attach_segment(size_t size) {
    const int segment = shmget(IPC_PRIVATE, size, 0600);
    void* memory = touched(shmat(segment, NULL, 0), size);
    CHECK(shmctl(segment, IPC_RMID, NULL) == 0);
    return memory;
}

static pthread_barrier_t all_deep;

static void* go_deep(void* waits) {
    char frame[kMiB];
    KEEP(touched(frame, sizeof frame));
    KEEP(malloc(1));
    if (waits == NULL) return NULL;
    pthread_barrier_wait(&all_deep);
    for (;;) pause();
}

FRAME static pthread_t start(void* stack, void* waits) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 * kMiB);
    if (stack != NULL) pthread_attr_setstack(&attributes, stack, 2 * kMiB);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, go_deep, waits) == 0);
    return thread;
}

FRAME static void start_and_join(void) { pthread_join(start(NULL, NULL), NULL); }
FRAME static void start_for_good(void* stack) { start(stack, &all_deep); }

// Without guards, the stacks are laid out as glibc 2.42 has them.
static void stacks(int guarded) {
    pthread_barrier_init(&all_deep, NULL, kThreads + 1);
    start_and_join();
    for (int i = 0; i < kThreads; i++) {
        start_for_good(guarded ? NULL
                               : (void*)syscall(SYS_mmap, 0, 2 * kMiB, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0));
    }
    pthread_barrier_wait(&all_deep);
    start_and_join();
}

// Each worker ends before the next begins, so that the parent's pages are shared in all their samples.
static void workers(void) {
    char* table = touched(malloc(40 * kMiB), 40 * kMiB);
    for (int writes = 0; writes < 2; writes++) {
        if (fork() == 0) {
            if (writes) touched(table, 40 * kMiB);
            exit(0);
        }
        wait(NULL);
    }
}

int main(int count, char** words) {
    CHECK(count >= 2);
    const char* name = words[1];
    if (strcmp(name, "pinning") == 0) pinning();
    if (strcmp(name, "untouched") == 0) untouched();
    if (strcmp(name, "arenas") == 0) arenas();
    // Their figures are exact only in small pages, whatever the machine's setting.
    if (strcmp(name, "vast") == 0 || strcmp(name, "stacks") == 0) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (strcmp(name, "vast") == 0) vast();
    if (strcmp(name, "inherited") == 0) inherited();
    if (strcmp(name, "decoded") == 0) untouched(), decoded();
    if (strcmp(name, "replies") == 0) replies();
    if (strcmp(name, "segments") == 0) {
        attach_segment(12 * kMiB);
        CHECK(shmdt(attach_segment(kMiB)) == 0);
    }
    if (strcmp(name, "stacks") == 0) stacks(1);
    if (strcmp(name, "guardless") == 0) stacks(0);
    if (strcmp(name, "workers") == 0) workers();
    if (strcmp(name, "lazy") == 0)
        CHECK(madvise(touched(map(40 * kMiB), 40 * kMiB), 40 * kMiB, MADV_FREE) == 0);
    if (strcmp(name, "brief") == 0) brief_block();
    if (strcmp(name, "spike") == 0) CHECK(munmap(touched(map(100 * kMiB), 100 * kMiB), 100 * kMiB) == 0);
    if (strcmp(name, "raw") == 0) {
        touched((void*)syscall(SYS_mmap, 0, 40 * kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                               -1, 0),
                40 * kMiB);
    }
    if (strcmp(name, "mappings") == 0) {
        leak_mapping();
        cut_mapping();
        grow_mapping(map(kMiB));
        move_break();
    }
    if (count == 3) {
        fclose(fopen("ready", "w"));
        getchar();
    }
    // The kernel's own figure, which unlike statm is exact.
    char line[256];
    FILE* rollup = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, rollup) != NULL) {
        if (strncmp(line, "Rss:", 4) == 0) printf("%ld\n", atol(line + 4) * 1024);
    }
}
