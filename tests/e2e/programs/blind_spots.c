// Usage: blind_spots [mappings [pool] | heaps | idle]. Each does something that a result could hide.
#include <memreel/memreel.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target.h"

#ifdef OWN_MALLOC
// An allocator that is linked into the program, so the recorder sees none of its blocks.
static _Alignas(16) char arena[1 << 20];
static size_t used;

void* malloc(size_t size) { return arena + __atomic_fetch_add(&used, (size | 15) + 1, __ATOMIC_RELAXED); }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* old, size_t size) { return old ? memmove(malloc(size), old, size) : malloc(size); }
void free(void* block) { KEEP(block); }
#endif

enum { kMiB = 1 << 20 };

// 40 MiB are resident in a mapping, beside a reservation that is never touched. With `pool`, a heap has them.
static void use_mappings(int pool) {
    char* touched = mmap(NULL, 40 * kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(touched != MAP_FAILED);
    CHECK(mmap(NULL, 500 * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    if (pool) memreel_allocate(memreel_heap_create("pool"), touched, 40 * kMiB);
    KEEP(memset(touched, 1, 40 * kMiB));
    KEEP(memset(malloc(30 * kMiB), 1, 30 * kMiB));
    // A sampled recording does not stop the program at exit, so it needs time to look.
    usleep(300000);
}

// A heap and a scope for each of 3,000 requests, and one more heap with an empty block in each scope.
static void use_many_heaps(void) {
    static char memory[3000][64];
    for (int request = 0; request < 3000; ++request) {
        char name[32];
        snprintf(name, sizeof name, "request %d", request);
        const memreel_heap heap = memreel_heap_create(name);
        memreel_scope_push("request", name);
        memreel_heap_add_core(heap, memory[request], 64);
        memreel_allocate(heap, memory[request], request == 2500 ? 48 : 16);
        memreel_scope_pop();
    }
    const memreel_heap empty = memreel_heap_create("empty");
    for (int request = 0; request < 3000; ++request) {
        char name[32];
        snprintf(name, sizeof name, "request %d", request);
        memreel_scope_push("request", name);
        memreel_allocate(empty, memory[request], 0);
        memreel_scope_pop();
    }
}

static FRAME void* last_block(void) { return malloc(777); }

// The parent takes 100 MiB and does nothing more. After a line of input its child takes 100 MiB, and after
// another a small block, whose address it prints. Both end with the input.
static void stay_idle(void) {
    char letter;
    const pid_t child = fork();
    if (child != 0) {
        KEEP(malloc(100 * kMiB));
        fclose(fopen("ready", "w"));
        expect_exit(child, 0);
        return;
    }
    CHECK(read(0, &letter, 1) == 1);
    KEEP(malloc(100 * kMiB));
    CHECK(read(0, &letter, 1) == 1);
    printf("%p\n", last_block());
    fflush(stdout);
    CHECK(read(0, &letter, 1) == 0);
}

int main(int argc, char** argv) {
    if (argc < 2) return 0;
    if (strcmp(argv[1], "mappings") == 0) use_mappings(argc > 2);
    if (strcmp(argv[1], "heaps") == 0) use_many_heaps();
    if (strcmp(argv[1], "idle") == 0) stay_idle();
    return 0;
}
