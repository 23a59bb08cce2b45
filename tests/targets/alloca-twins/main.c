#include <alloca.h>
#include <stdint.h>

#include "target.h"

static uintptr_t floor_address, leaf_address;

FRAME void floor_leaf(size_t size) {
    char marker;
    CHECK(!leaf_address || leaf_address == (uintptr_t)&marker);
    leaf_address = (uintptr_t)&marker;
    KEEP(malloc(size));
}

FRAME void level_stack(size_t size) {
    KEEP(alloca((uintptr_t)__builtin_frame_address(0) - floor_address));
    floor_leaf(size);
}

FRAME void roomy_caller(void) {
    char pad[1024];
    KEEP(pad);
    level_stack(10);
}

FRAME void slim_caller(void) { level_stack(300); }

int main(void) {
    static void (*const volatile turns[])(void) = {roomy_caller, slim_caller};
    floor_address = (uintptr_t)__builtin_frame_address(0) - 16384;
    for (int i = 0; i < 2000; i++) turns[i % 2]();
    puts("ok");
}
