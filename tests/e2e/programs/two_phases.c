// Usage: two_phases FIRST SECOND. Replaces that many blocks at random, so that the trace compresses badly.
// Between the phases it makes the file `ready` and waits for input or its end.
#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

#include "target.h"

enum { SLOTS = 4096 };

static uint64_t* slots[SLOTS];
static uint64_t state = 1, checksum;

FRAME void replace_blocks(long count) {
    for (long i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint64_t** slot = &slots[(state >> 32) % SLOTS];
        if (*slot) checksum += **slot;
        free(*slot);
        CHECK(*slot = malloc(8 + (state >> 54)));
        **slot = state;
    }
}

int main(int argc, char** argv) {
    char byte;
    CHECK(argc == 3);
    replace_blocks(atol(argv[1]));
    CHECK(!close(creat("ready", 0600)) && read(0, &byte, 1) >= 0);
    replace_blocks(atol(argv[2]));
    printf("checksum %lx\n", checksum);
}
