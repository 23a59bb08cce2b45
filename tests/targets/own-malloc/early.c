#include "target.h"

void* early_block;

FRAME static void* early_kept(void) { return malloc(301); }
FRAME static void* early_freed(void) { return malloc(99); }

__attribute__((constructor)) static void start(void) {
    KEEP(early_kept());
    early_block = early_freed();
}
