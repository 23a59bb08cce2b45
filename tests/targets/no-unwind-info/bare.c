#include "target.h"

FRAME void* bare_function(size_t size) { return malloc(size); }
