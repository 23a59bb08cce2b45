// The hook of libc's `syscall`, which is the only way that glibc offers to call seccomp. The calls that the
// recorder must know of go to hooks/prctl_hooks.cpp. All others jump on with the stack untouched, which takes
// assembly: a call that clones returns on another stack, and the place of a sixth argument may hold a futex.

#include <sys/syscall.h>

static_assert(SYS_mprotect == 10 && SYS_munmap == 11 && SYS_prctl == 157 && SYS_seccomp == 317);
asm(R"(
    .pushsection .text
    .globl syscall
    .type syscall, @function
syscall:
    .cfi_startproc
    endbr64
    .irp number, 10, 11, 157, 317
    cmp $\number, %rdi
    je memreel_own_syscall
    .endr
    cmpq $0, memreel_next_syscall(%rip)
    je memreel_own_syscall
    jmp *memreel_next_syscall(%rip)
    .cfi_endproc
    .size syscall, . - syscall
    .popsection
)");
