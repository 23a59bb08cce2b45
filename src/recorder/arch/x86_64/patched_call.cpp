#include "recorder/arch/patched_call.hpp"

#include <cstddef>

using memreel::recorder::CallRegisters;

static_assert(sizeof(CallRegisters) == 336 && offsetof(CallRegisters, vectors) == 80);
static_assert(offsetof(memreel::ring::PatchedFunction, original) == 24 &&
              memreel::ring::kStackArgumentWords == 16 && memreel::ring::kRouteBytes == 64);

// The macros leave out rdi, which holds the address.
asm(R"(
    .macro store_call_registers
    .set .Loffset, 8
    .irp register, rsi, rdx, rcx, r8, r9, rax, r10, r11
    movq %\register, .Loffset(%rdi)
    .set .Loffset, .Loffset + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps %xmm\number, 80 + 16 * \number(%rdi)
    .endr
    .endm

    .macro load_call_registers
    .set .Loffset, 8
    .irp register, rsi, rdx, rcx, r8, r9, rax, r10, r11
    movq .Loffset(%rdi), %\register
    .set .Loffset, .Loffset + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps 80 + 16 * \number(%rdi), %xmm\number
    .endr
    .endm

    .pushsection .text
    .globl memreel_patched_entry, memreel_call_patched
    .hidden memreel_patched_entry, memreel_call_patched

    .type memreel_patched_entry, @function
    .balign 64
memreel_patched_entry:
    .irp hook, memreel_serve_allocation, memreel_serve_free, memreel_serve_by_abi
    .cfi_startproc
    .cfi_personality 0x1b, memreel_patched_personality
    .cfi_def_cfa_offset 16
    endbr64
    pushq %rbp
    .cfi_def_cfa_offset 24
    .cfi_offset %rbp, -24
    # The seventh argument is the PatchedFrame.
    pushq %rsp
    .cfi_def_cfa_offset 32
    call \hook
    addq $24, %rsp
    .cfi_def_cfa_offset 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .balign 64
    .endr

    .cfi_startproc
    .cfi_def_cfa_offset 16
    endbr64
    pushq %rbp
    .cfi_def_cfa_offset 24
    .cfi_offset %rbp, -24
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    subq $336, %rsp
    andq $-16, %rsp
    movq %rdi, (%rsp)
    movq %rsp, %rdi
    store_call_registers
    movq %rbp, %rsi
    call memreel_serve_patched
    # The flags keep the answer. The original's address takes the place of the function's.
    testb %al, %al
    movq 8(%rbp), %rax
    movq 24(%rax), %rax
    movq %rax, 8(%rbp)
    movq %rsp, %rdi
    load_call_registers
    movq (%rdi), %rdi
    leave
    .cfi_def_cfa %rsp, 16
    .cfi_restore %rbp
    leaq 8(%rsp), %rsp
    .cfi_def_cfa_offset 8
    jnz 1f
    ret
    # Signals spare the 128 bytes below the stack pointer.
1:  jmp *-8(%rsp)
    .cfi_endproc
    .size memreel_patched_entry, . - memreel_patched_entry

    .type memreel_call_patched, @function
    .balign 16
memreel_call_patched:
    .cfi_startproc
    .cfi_personality 0x1b, memreel_patched_personality
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushq %rdi
    pushq %rsi
    testq %rdx, %rdx
    jz 1f
    .irp word, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
    pushq 8 * \word(%rdx)
    .endr
1:  load_call_registers
    movq (%rdi), %rdi
    call *-16(%rbp)
    movq %rdi, -16(%rbp)
    movq -8(%rbp), %rdi
    store_call_registers
    movq -16(%rbp), %rax
    movq %rax, (%rdi)
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size memreel_call_patched, . - memreel_call_patched
    .popsection
)");
