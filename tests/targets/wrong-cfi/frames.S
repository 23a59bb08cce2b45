// false_base(size, base) claims that its frame is at base, false_offset(size) that it is 1 GiB large.
    .text
    .globl false_base
    .type false_base, @function
false_base:
    .cfi_startproc
#if defined(__x86_64__)
    push %rbp
    mov %rsi, %rbp
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    call malloc@PLT
    pop %rbp
#else
    stp x29, x30, [sp, #-16]!
    mov x29, x1
    .cfi_def_cfa x29, 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    bl malloc
    ldp x29, x30, [sp], #16
#endif
    ret
    .cfi_endproc
    .size false_base, . - false_base

    .globl false_offset
    .type false_offset, @function
false_offset:
    .cfi_startproc
#if defined(__x86_64__)
    push %rbp
    .cfi_def_cfa_offset 0x40000000
    call malloc@PLT
    pop %rbp
#else
    str x30, [sp, #-16]!
    .cfi_def_cfa_offset 0x40000000
    .cfi_offset x30, -16
    bl malloc
    ldr x30, [sp], #16
#endif
    ret
    .cfi_endproc
    .size false_offset, . - false_offset

    .section .note.GNU-stack, "", @progbits
