// The hook of libc's `syscall`, which is the only way that glibc offers to call seccomp. The calls that the
// recorder must know of go to hooks/prctl_hooks.cpp. All others jump on with the stack untouched, which takes
// assembly: a call that clones returns on another stack.

#include <sys/syscall.h>

static_assert(SYS_prctl == 167 && SYS_munmap == 215 && SYS_mprotect == 226 && SYS_seccomp == 277);
asm(R"(
    .pushsection .text
    .balign 4
    .globl syscall
    .type syscall, %function
syscall:
    .cfi_startproc
    hint #34  // bti c
    .irp number, 167, 215, 226, 277
    cmp w0, #\number
    b.eq 1f
    .endr
    adrp x16, memreel_next_syscall
    ldr x16, [x16, #:lo12:memreel_next_syscall]
    cbz x16, 1f
    br x16
1:  b memreel_own_syscall
    .cfi_endproc
    .size syscall, . - syscall
    .popsection
)");
