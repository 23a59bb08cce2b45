// A library that puts a frame of PAD bytes between its caller and a callback.
#include "target.h"

#ifndef PAD
#define PAD 16
#endif

FRAME void call_back(void (*function)(void*), void* argument) {
    char pad[PAD];
    KEEP(pad);
    function(argument);
}
