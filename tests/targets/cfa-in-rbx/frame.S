// rbx_frame(callee, size) calls callee(size) on a realigned stack.
    .text
    .globl rbx_frame
    .type rbx_frame, @function
rbx_frame:
    .cfi_startproc
#if defined(__x86_64__)
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    sub $200, %rsp
    and $-128, %rsp
    xchg %rdi, %rsi
    call *%rsi
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    pop %rbx
    .cfi_def_cfa_offset 8
#else
    stp x19, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    .cfi_offset x30, -8
    mov x19, sp
    .cfi_def_cfa_register x19
    sub x9, sp, #200
    and sp, x9, #-128
    mov x9, x0
    mov x0, x1
    blr x9
    mov sp, x19
    ldp x19, x30, [sp], #16
    .cfi_def_cfa sp, 0
#endif
    ret
    .cfi_endproc
    .size rbx_frame, . - rbx_frame

    .section .note.GNU-stack, "", @progbits
