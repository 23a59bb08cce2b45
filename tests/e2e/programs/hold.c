// Usage: hold BYTES [STATUS]. Leaves one block of that size.
#include "target.h"

static FRAME void hold_block(size_t size) { KEEP(malloc(size)); }

int main(int argc, char** argv) {
    CHECK(argc > 1);
    hold_block(strtoul(argv[1], NULL, 10));
    printf("held %s\n", argv[1]);
    return argc > 2 ? atoi(argv[2]) : 0;
}
