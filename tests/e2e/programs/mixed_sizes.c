// Four sites that each hold 8 MB at the end, in blocks of different sizes, among much that is freed.
#include <memreel/memreel.h>
#include <stdlib.h>

#include "target.h"

FRAME static void small_blocks(void) {
    for (int i = 0; i < 200000; i++) {
        KEEP(malloc(40));
        free(realloc(calloc(1, 100), 300));
    }
}

FRAME static void grown_blocks(void) {
    for (int i = 0; i < 160; i++) KEEP(realloc(malloc(20000), 50000));
}

FRAME static void large_block(void) { KEEP(malloc(8000000)); }

FRAME static void pool_blocks(void) {
    const memreel_heap pool = memreel_heap_create("pool");
    for (int round = 0; round < 3; round++) {
        memreel_heap_reset(pool);
        for (size_t i = 1; i <= 16000; i++) memreel_allocate(pool, (char*)NULL + 1000 * i, 1000);
        for (size_t i = 1; i <= 16000; i += 2) memreel_free(pool, (char*)NULL + 1000 * i);
    }
}

int main(void) {
    small_blocks();
    grown_blocks();
    large_block();
    pool_blocks();
}
