# false_base(size, base) claims that its frame is at base, false_offset(size) that it is 1 GiB large.
    .text
    .globl false_base
    .type false_base, @function
false_base:
    .cfi_startproc
    push %rbp
    mov %rsi, %rbp
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    call malloc@PLT
    pop %rbp
    ret
    .cfi_endproc
    .size false_base, . - false_base

    .globl false_offset
    .type false_offset, @function
false_offset:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 0x40000000
    call malloc@PLT
    pop %rbp
    ret
    .cfi_endproc
    .size false_offset, . - false_offset

    .section .note.GNU-stack, "", @progbits
