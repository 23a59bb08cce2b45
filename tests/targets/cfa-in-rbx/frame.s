# rbx_frame(callee, size) calls callee(size) on a realigned stack.
    .text
    .globl rbx_frame
    .type rbx_frame, @function
rbx_frame:
    .cfi_startproc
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
    ret
    .cfi_endproc
    .size rbx_frame, . - rbx_frame

    .section .note.GNU-stack, "", @progbits
