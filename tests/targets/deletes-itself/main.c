#include <unistd.h>

#include "target.h"

FRAME void orphan_keeps(void) { KEEP(malloc(6100)); }
FRAME void orphan_outer(void) { orphan_keeps(); }

int main(int argc, char** argv) {
    CHECK(argc == 1 && !unlink(argv[0]));
    orphan_outer();
    puts("ok");
}
