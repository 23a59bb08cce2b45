// switches_back(size) describes its CFA by an expression for a while, and then names only the register again.
    .text
    .globl switches_back
    .type switches_back, @function
switches_back:
    .cfi_startproc
#if defined(__x86_64__)
    sub $40, %rsp
    .cfi_def_cfa_offset 48
    nop
    // DW_CFA_def_cfa_expression: rsp + 48
    .cfi_escape 0x0f, 2, 0x77, 48
    nop
    .cfi_def_cfa_register %rsp
    call malloc@PLT
    add $40, %rsp
    .cfi_def_cfa_offset 8
#else
    str x30, [sp, #-48]!
    .cfi_def_cfa_offset 48
    .cfi_offset x30, -48
    nop
    // DW_CFA_def_cfa_expression: sp + 48
    .cfi_escape 0x0f, 2, 0x8f, 48
    nop
    .cfi_def_cfa_register sp
    bl malloc
    ldr x30, [sp], #48
    .cfi_def_cfa_offset 0
#endif
    ret
    .cfi_endproc
    .size switches_back, . - switches_back

    .section .note.GNU-stack, "", @progbits
