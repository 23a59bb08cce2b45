// waits BLOCKS STACK_BITS: allocates that many small blocks without rest, replaces as many at random, and
// frees them all. The blocks come from 2^STACK_BITS stacks. It prints the longest time that 16 calls took in
// each of those three phases, in milliseconds.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kBatch = 16 };

static double last_reading;
static double longest;

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void count_call(long number) {
    if (number % kBatch != 0) return;
    const double now = milliseconds();
    if (number != 0 && now - last_reading > longest) longest = now - last_reading;
    last_reading = now;
}

static double end_phase(void) {
    const double result = longest;
    longest = 0;
    return result;
}

// Each bit of the path chooses one of two calls. The barriers keep the compiler from merging them.
__attribute__((noinline)) static void* allocate(uint64_t path, long bits) {
    void* block = NULL;
    if (bits == 0) {
        block = malloc(16);
        __asm__ volatile("" : "+r"(block));
    } else if (path % 2 == 0) {
        block = allocate(path / 2, bits - 1);
        __asm__ volatile("nop" : "+r"(block));
    } else {
        block = allocate(path / 2, bits - 1);
        __asm__ volatile("nop\nnop" : "+r"(block));
    }
    return block;
}

int main(int count, char** arguments) {
    if (count != 3) return fputs("usage: waits BLOCKS STACK_BITS\n", stderr), 2;
    const long blocks = strtol(arguments[1], NULL, 10);
    const long bits = strtol(arguments[2], NULL, 10);
    void** live = malloc(blocks * sizeof *live);
    for (long i = 0; i < blocks; ++i) {
        count_call(i);
        live[i] = allocate(i, bits);
    }
    const double growing = end_phase();
    uint64_t random = 1;
    for (long i = 0; i < blocks; ++i) {
        count_call(i);
        random = random * 6364136223846793005 + 1442695040888963407;
        void** slot = &live[(random >> 24) % blocks];
        free(*slot);
        *slot = allocate(i, bits);
    }
    const double steady = end_phase();
    for (long i = 0; i < blocks; ++i) {
        count_call(i);
        free(live[i]);
    }
    printf("%f %f %f\n", growing, steady, end_phase());
    free(live);
}
