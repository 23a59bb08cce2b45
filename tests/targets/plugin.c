// A library for the cases that load one. ENTRY, WORKER and PAD vary its names and its frame size.
#include "target.h"

#ifndef ENTRY
#define ENTRY plugin_entry
#define WORKER plugin_worker
#define PAD 64
#endif

static FRAME void* WORKER(size_t size) {
    char pad[PAD];
    KEEP(pad);
    return malloc(size);
}

FRAME void* ENTRY(size_t size) { return WORKER(size); }
