#include <alloca.h>

#include "target.h"

FRAME void inner_keeps(size_t size) { KEEP(malloc(size)); }

FRAME void aligned_frame(size_t size) {
    _Alignas(256) char wide[256];
    KEEP(wide);
    inner_keeps(size);
}

FRAME void drap_frame(size_t extra, size_t size) {
    _Alignas(64) char wide[64];
    KEEP(wide);
    KEEP(alloca(extra));
    aligned_frame(size);
}

FRAME void first_root(size_t extra) { drap_frame(extra, 100); }
FRAME void second_root(size_t extra) { drap_frame(extra, 10000); }

int main(void) {
    for (size_t i = 0; i < 64; i++) first_root(16 * i + 1), second_root(16 * i + 1);
    puts("ok");
}
