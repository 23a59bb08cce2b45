#include "target.h"

// With three frames of libc, main, a root and a bottom, this makes 4,096.
enum { WHOLE = 4090, CUT = 20000 };

FRAME void whole_bottom(void) { KEEP(malloc(100)); }
FRAME void cut_bottom(void) { KEEP(malloc(700)); }
FRAME void shallow_bottom(void) { KEEP(malloc(11)); }

FRAME void descend_level(int depth, void (*bottom)(void)) {
    depth > 1 ? descend_level(depth - 1, bottom) : bottom();
    KEEP(bottom);
}

FRAME void whole_root(void) { descend_level(WHOLE, whole_bottom); }
FRAME void cut_root(void) { descend_level(CUT, cut_bottom); }
FRAME void shallow_root(void) { descend_level(3, shallow_bottom); }

int main(void) {
    for (int i = 0; i < 3; i++) cut_root(), whole_root(), shallow_root();
    puts("ok");
}
