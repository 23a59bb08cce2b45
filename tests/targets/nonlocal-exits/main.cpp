#include <setjmp.h>

#include "target.h"

static jmp_buf landing;

FRAME void jump_keeps() { KEEP(malloc(11)); }
FRAME void throw_keeps() { KEEP(malloc(23)); }
FRAME void unwinding_keeps() { KEEP(malloc(37)); }
FRAME void landed_keeps() { KEEP(malloc(5)); }

struct Guard {
    ~Guard() { unwinding_keeps(); }
};

FRAME void leave_by_jump() { jump_keeps(), longjmp(landing, 1); }

FRAME void leave_by_throw() {
    const Guard guard;
    throw_keeps();
    throw 1;
}

FRAME void dive(int depth, void (*leave)()) {
    depth > 0 ? dive(depth - 1, leave) : leave();
    KEEP(leave);
}

FRAME void jump_root(int depth) {
    if (!setjmp(landing)) dive(depth, leave_by_jump);
    landed_keeps();
}

FRAME void throw_root(int depth) {
    try {
        dive(depth, leave_by_throw);
    } catch (int) {
        landed_keeps();
    }
}

int main() {
    for (int i = 0; i < 100; i++) jump_root(i % 7), throw_root(i % 5);
    puts("ok");
}
