#include "target.h"

#ifndef NAME
#define NAME entry
#endif

#define WITH_FRAME(name, bytes, call)     \
    FRAME static void name(size_t size) { \
        char room[bytes];                 \
        KEEP(room);                       \
        call;                             \
        KEEP(room);                       \
    }

WITH_FRAME(medium, 2000, KEEP(malloc(size)))
WITH_FRAME(large, 100000, medium(size))
WITH_FRAME(huge, 3 << 20, large(size))

extern "C" FRAME void NAME(size_t size) { huge(size); }
