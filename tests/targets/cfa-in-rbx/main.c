#include "target.h"

void rbx_frame(void (*callee)(size_t), size_t size);

FRAME void direct_keeps(size_t size) { KEEP(malloc(size)); }

// The unwinder must fetch rbx from where this frame saved it.
FRAME void clobbers_rbx(size_t size) {
#if defined(__x86_64__)
    __asm__ volatile("xor %%ebx, %%ebx" : : : "rbx");
#else
    __asm__ volatile("mov x19, #0" : : : "x19");
#endif
    direct_keeps(size);
}

FRAME void left_root(void) { rbx_frame(direct_keeps, 10); }
FRAME void right_root(void) { rbx_frame(clobbers_rbx, 500); }

int main(void) {
    for (int i = 0; i < 100; i++) left_root(), right_root();
    puts("ok");
}
