#include "target.h"

void* mallocx(size_t size, int flags);

FRAME void* plugin_entry(size_t size) { return mallocx(size, 0); }
