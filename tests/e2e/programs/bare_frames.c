// The tests compile this with and without unwind tables and frame pointers.
#include <stdlib.h>

#include "target.h"

FRAME void new_buffer(void) { KEEP(malloc(4321)); }

FRAME void load_level(int levels) {
    volatile char name[200] = {0};
    if (levels > 1) load_level(levels - 1);
    if (levels == 1) new_buffer();
    name[0] = name[1];
}
