// How a borrowed thread leaves the program for its errand, and gets back.

#include <sys/mman.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstddef>

#include "recorder/attach/errand.hpp"
#include "ring/x86_64/borrowed_frame.hpp"

using memreel::ring::BorrowedFrame;

extern "C" MEMREEL_ERRAND void memreel_settle_call(BorrowedFrame* frame) {
    constexpr uint64_t kCallInstructionBytes = 2;
    if (memreel_end_errand(&frame->errand)) {
        frame->rax = frame->restart_call;
        frame->rip -= kCallInstructionBytes;
    }
    if (frame->is_in_call) frame->rcx = frame->rip;
}

// The errand's own memory:   | stack, 256 KiB | vector registers, 48 KiB | ErrandSpace, 16 KiB |
//
// Only a `ret` can restore the stack pointer and jump with no register to spare. A shadow stack forbids that,
// so a thread that was in a system call jumps through rcx, and only such a thread is borrowed there.
static_assert(offsetof(BorrowedFrame, has_xsave) == 56 && offsetof(BorrowedFrame, is_in_call) == 57 &&
              offsetof(BorrowedFrame, rax) == 64 && offsetof(BorrowedFrame, errand.errand_mask) == 0);
static_assert(memreel::recorder::kErrandSpaceOffset == 0x4c000 && memreel::recorder::kErrandBytes == 0x50000);
static_assert(SYS_mmap == 9 && SYS_munmap == 11 && SYS_rt_sigprocmask == 14 && SIG_SETMASK == 2 &&
              (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE) == 0x4022);
asm(R"(
    .macro restore_registers
    leaq 64(%rbx), %rsp
    .irp register, rax, rcx, rbx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    popq %\register
    .endr
    popfq
    .endm

    .pushsection memreel_errand, "ax", @progbits
    .globl memreel_errand_entry
    .type memreel_errand_entry, @function
memreel_errand_entry:
    cld
    movq %rsp, %rbx
    movl $2, %edi
    movq %rsp, %rsi
    xorl %edx, %edx
    movl $8, %r10d
    movl $14, %eax
    syscall

    xorl %edi, %edi
    movl $0x50000, %esi
    movl $3, %edx
    movl $0x4022, %r10d
    orq $-1, %r8
    xorl %r9d, %r9d
    movl $9, %eax
    syscall
    testq %rax, %rax
    js 3f
    movq %rax, %rbp
    leaq 0x40000(%rbp), %rsp

    orl $-1, %eax
    orl $-1, %edx
    fxsave64 (%rsp)
    cmpb $0, 56(%rbx)
    je 1f
    xsave64 (%rsp)
1:  fninit
    pushq $0x1f80
    ldmxcsr (%rsp)
    popq %rax
    movq %rbx, %rdi
    leaq 0x4c000(%rbp), %rsi
    call memreel_run_errand
    orl $-1, %eax
    orl $-1, %edx
    fxrstor64 (%rsp)
    cmpb $0, 56(%rbx)
    je 2f
    xrstor64 (%rsp)

2:  movq %rbx, %rsp
    movq %rbp, %rdi
    movl $0x50000, %esi
    movl $11, %eax
    syscall

3:  movq %rbx, %rdi
    andq $-16, %rsp
    call memreel_settle_call
    cmpb $0, 57(%rbx)
    jne 4f
    restore_registers
    ret $128
4:  restore_registers
    leaq 136(%rsp), %rsp
    notrack jmp *%rcx
    .size memreel_errand_entry, . - memreel_errand_entry
    .popsection
)");
