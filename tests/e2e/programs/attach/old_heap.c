// Fills glibc's heap with chunks of every kind, and prints the count and the usable size of those that it has
// not freed. At a line of input it frees them all. It uses no stdio stream, which would allocate too.
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kThreads = 4, kBlocks = 4000 };

static void* blocks[kThreads + 1][kBlocks];
static __thread void* like_a_cache;
static pthread_barrier_t filled;

static void fill(void** mine, unsigned seed) {
    for (int i = 100; i < kBlocks; ++i) mine[i] = malloc(rand_r(&seed) % (i % 3 == 0 ? 3000 : 120));
    // The freed ones go to the tcache, the fast bins and the other bins.
    for (int i = 100; i < kBlocks; ++i) {
        if (rand_r(&seed) % 2 == 0) continue;
        free(mine[i]);
        mine[i] = NULL;
    }
    mine[0] = like_a_cache = calloc(1, 640);
    mine[1] = malloc(1 << 20);
    mine[2] = realloc(malloc(1 << 20), 100);
    mine[3] = realloc(memalign(4096, 200000), 900000);
    for (int i = 4; i < 20; ++i) mine[i] = memalign((size_t)2 << i, 300000);
}

// Thread 1 ends, and leaves its arena and its stack behind. Thread 2 needs two heaps.
static void* work(void* argument) {
    const size_t number = (size_t)argument;
    fill(blocks[number], number);
    for (int i = 100, large = 0; number == 2 && large < 700; ++i) {
        if (blocks[number][i] != NULL) continue;
        blocks[number][i] = malloc(120000);
        ++large;
    }
    pthread_barrier_wait(&filled);
    while (number != 1) pause();
    return NULL;
}

static void say(const char* line) {
    if (write(1, line, strlen(line)) < 0) abort();
}

int main(int argc, char** argv) {
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    for (int i = 20; i < 100; ++i) {
        blocks[0][i] = malloc(50000);
        if (i == 30 || i == 50) memset(sbrk(10000), 0x21, 10000);
        // With a mapping in its way, sbrk fails, and the main arena goes on in mappings of its own.
        if (i == 70 && argc > 1 && strcmp(argv[1], "blocked") == 0) {
            char* above = (char*)(((size_t)sbrk(0) + 0x10000) & ~(size_t)0xfff);
            if (mmap(above, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != above)
                abort();
        }
    }
    pthread_t threads[kThreads + 1];
    pthread_barrier_init(&filled, NULL, kThreads + 1);
    for (size_t i = 1; i <= kThreads; ++i) pthread_create(&threads[i], NULL, work, (void*)i);
    fill(blocks[0], 0);
    pthread_barrier_wait(&filled);
    pthread_join(threads[1], NULL);

    size_t count = 0;
    size_t bytes = 0;
    for (int i = 0; i < (kThreads + 1) * kBlocks; ++i) {
        count += blocks[i / kBlocks][i % kBlocks] != NULL;
        bytes += malloc_usable_size(blocks[i / kBlocks][i % kBlocks]);
    }
    char line[64];
    snprintf(line, sizeof line, "%zu %zu\n", count, bytes);
    say(line);
    while (read(0, line, sizeof line) > 0) {
        for (int i = 0; i < (kThreads + 1) * kBlocks; ++i) {
            void* block = blocks[i / kBlocks][i % kBlocks];
            free(i % 5 == 0 ? realloc(block, 10) : block);
            blocks[i / kBlocks][i % kBlocks] = NULL;
        }
        say("freed\n");
    }
    return 0;
}
