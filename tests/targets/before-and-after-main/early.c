#include "target.h"

void* early_block;
static void* held;

FRAME void startup_keeps(void) { KEEP(calloc(11, 100)); }
FRAME void* held_until_unload(void) { return malloc(9000); }
FRAME void shutdown_keeps(void) { KEEP(malloc(2200)); }

__attribute__((constructor)) FRAME void library_starts(void) {
    startup_keeps();
    held = held_until_unload();
    early_block = malloc(40);
}

__attribute__((destructor)) FRAME void library_stops(void) {
    shutdown_keeps();
    free(held);
}
