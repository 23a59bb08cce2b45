#include "target.h"

FRAME void* plugin_allocate(size_t size) { return calloc(size, 1); }
FRAME void plugin_release(void* block) { free(block); }
