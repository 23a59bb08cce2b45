// The way into snapshot/transfer_finisher.cpp. The collector sends a thread here instead of to the
// instruction after its `syscall`, with
//
//   rax   a ring::FinisherTask                rcx   where to go on
//   r11   the number of the call              the call's six arguments, unchanged
//
// It goes on with the total in rax. To the program it is still inside the kernel, so it must leave the red
// zone, the flags and all other registers as they are.

// The unwind information lets pthread_cancel and debuggers through.
asm(R"(
    .pushsection memreel_finisher, "ax", @progbits
    .globl memreel_finisher_entry, memreel_transfer_finisher
    .hidden memreel_transfer_finisher
    .ascii "memreel!"
    .type memreel_transfer_finisher, @function
memreel_finisher_entry:
memreel_transfer_finisher:
    .cfi_startproc
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    leaq -128(%rsp), %rsp
    .cfi_adjust_cfa_offset 128
    pushq %rcx
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rip, -136
    pushq %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -144
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushfq
    pushq %r9
    pushq %r8
    pushq %r10
    pushq %rdx
    pushq %rsi
    pushq %rdi
    movq %rsp, %rdi
    movq %r11, %rsi
    movq %rax, %rdx
    andq $-16, %rsp
    call memreel_finish_transfer
    leaq -56(%rbp), %rsp
    popq %rdi
    popq %rsi
    popq %rdx
    popq %r10
    popq %r8
    popq %r9
    popfq
    popq %rbp
    .cfi_def_cfa %rsp, 136
    .cfi_restore %rbp
    popq %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    leaq 128(%rsp), %rsp
    .cfi_adjust_cfa_offset -128
    notrack jmp *%rcx
    .cfi_endproc
    .size memreel_transfer_finisher, . - memreel_transfer_finisher
    .popsection
)");
