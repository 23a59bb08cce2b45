// A pointer that is left behind on the stack would keep a leaked block reachable.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "target.h"

static FRAME __attribute__((unused)) void wipe_stack(void) {
    char below[16384];
    explicit_bzero(below, sizeof below);
}
