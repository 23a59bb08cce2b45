// Usage: questions [blocks | double-free | inner-free | lines]
// `lines` keeps CACHE and leaks LEAK bytes, which it takes from the environment.
#include <memreel/memreel.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target.h"

static void* volatile kept;

FRAME static void* make_buffer(size_t size) { return kept = malloc(size); }
FRAME static void* decode(size_t size) { return make_buffer(size); }
FRAME static void* encode(size_t size) { return make_buffer(size); }
FRAME static void first_release(void* block) { free(block); }
FRAME static void second_release(void* block) { free(block); }

// Only the block of 5,000 bytes is large, from decode, on this thread and long-lived.
static void* work_on_io(void* unused) {
    pthread_setname_np(pthread_self(), "io");
    memreel_scope_push("asset", "=cmd");
    void* blocks[] = {decode(5000), decode(100), encode(6000)};
    memreel_scope_pop();
    usleep(50 * 1000);
    for (int i = 0; i < 3; ++i) free(blocks[i]);
    return unused;
}

FRAME static void allocate_blocks(void) {
    for (int i = 0; i < 300; ++i) free(i % 4 == 0 ? encode(48) : decode(48));
    memreel_mark("start");
    pthread_t thread;
    pthread_create(&thread, NULL, work_on_io, NULL);
    pthread_join(thread, NULL);
    memreel_mark("joined");
    decode(7000);
}

FRAME static void keep_and_leak(size_t leak, size_t cache) {
    if (leak != 0) kept = malloc(leak);      // the leak
    kept = memset(malloc(cache), 1, cache);  // the cache
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "blocks";
    if (strcmp(mode, "blocks") == 0) {
        allocate_blocks();
    } else if (strcmp(mode, "lines") == 0) {
        keep_and_leak(strtoul(getenv("LEAK"), NULL, 10), strtoul(getenv("CACHE"), NULL, 10));
    } else {
        for (int i = 0; i < 120; ++i) free(encode(48));
        char* block = decode(48);
        const int is_double = strcmp(mode, "double-free") == 0;
        if (is_double) first_release(block);
        second_release(is_double ? block : block + 8);
    }
    return 0;
}
