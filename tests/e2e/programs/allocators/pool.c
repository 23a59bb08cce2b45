// A pool that takes its chunks from malloc, and a few allocators of other shapes.
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "target.h"

enum { kChunkBytes = 1 << 16 };

struct Chunk {
    struct Chunk* next;
    size_t used;
};

struct Pool {
    struct Chunk* chunks;
    void* spare;
};

static jmp_buf escape;

FRAME void* pool_alloc(struct Pool* pool, size_t size) {
    if (size > kChunkBytes) longjmp(escape, 1);
    size = (size + 15) & ~(size_t)15;
    if (pool->chunks == NULL || pool->chunks->used + size > kChunkBytes) {
        struct Chunk* chunk = malloc(sizeof *chunk + kChunkBytes);
        *chunk = (struct Chunk){pool->chunks, 0};
        pool->chunks = chunk;
    }
    pool->chunks->used += size;
    return (char*)(pool->chunks + 1) + pool->chunks->used - size;
}

FRAME void pool_free(struct Pool* pool, void* block) { pool->spare = block; }

FRAME void* pool_realloc(struct Pool* pool, void* block, size_t size) {
    void* moved = pool_alloc(pool, size);
    pool_free(pool, block);
    return moved;
}

FRAME void pool_destroy(struct Pool* pool) {
    for (struct Chunk* next; pool->chunks != NULL; pool->chunks = next) {
        next = pool->chunks->next;
        free(pool->chunks);
    }
}

// A wrapper of malloc with a header. Its size comes last, and some arguments are on the stack.
FRAME void* tagged_alloc(long a, long b, double scale, long c, long d, long e, size_t size, long f, long g) {
    long* header = malloc(size + 16);
    *header = a + b + c + d + e + f + g + (long)scale;
    return header + 2;
}

FRAME void* tagged_realloc(void* block, size_t size) {
    return (long*)realloc((long*)block - 2, size + 16) + 2;
}
FRAME void tagged_free(void* block) { free((long*)block - 2); }

static struct Pool kept_pool;
void* kept;

FRAME void fill(struct Pool* pool) {
    for (int i = 0; i < 1000; ++i) KEEP(pool_alloc(pool, 100));
}
FRAME void freed(void) { pool_free(&kept_pool, pool_alloc(&kept_pool, 50)); }
FRAME void grown(void) { kept = pool_realloc(&kept_pool, pool_alloc(&kept_pool, 10), 700); }
FRAME void too_large(void) {
    if (setjmp(escape) == 0) KEEP(pool_alloc(&kept_pool, 1 << 20));
}
FRAME void plain_malloc(void) { KEEP(malloc(4321)); }

FRAME void destroyed(void) {
    struct Pool pool = {0};
    fill(&pool);
    pool_destroy(&pool);
}

FRAME void was_reset(struct Pool* pool) {
    for (int i = 0; i < 10; ++i) KEEP(pool_alloc(pool, 48));
    pool->chunks->used = 0;
}
FRAME void after_reset(struct Pool* pool) { KEEP(pool_alloc(pool, 480)); }

FRAME void* tagged(void* unused) {
    for (size_t size = 1; size < 3000; ++size)
        tagged_free(tagged_realloc(tagged_alloc(0, 0, 0, 0, 0, 0, size, 0, 0), 9 * size));
    long* block = tagged_alloc(1, 2, 100, 3, 4, 5, 900, 6, 7);
    CHECK(block[-2] == 128);
    return unused;
}

FRAME void in_child(void) {
    pool_free(&kept_pool, kept);
    KEEP(pool_alloc(&kept_pool, 333));
}

// With WAITS, it stops twice for a line of input.
static void wait_for_line(void) {
#ifdef WAITS
    char letter;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    CHECK(write(1, "\n", 1) == 1 && read(0, &letter, 1) == 1);
#endif
}

int main(void) {
    fill(&kept_pool);
    wait_for_line();
    freed();
    too_large();
    plain_malloc();
    grown();
    destroyed();
    struct Pool arena = {0};
    was_reset(&arena);
    after_reset(&arena);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, tagged, NULL) == 0);
    tagged(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    const pid_t child = fork();
    if (child == 0) in_child(), _exit(0);
    expect_exit(child, 0);
    wait_for_line();
    return 0;
}
