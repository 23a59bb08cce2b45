# switches_back(size) describes its CFA by an expression for a while, and then names only the register again.
    .text
    .globl switches_back
    .type switches_back, @function
switches_back:
    .cfi_startproc
    sub $40, %rsp
    .cfi_def_cfa_offset 48
    nop
    # DW_CFA_def_cfa_expression: rsp + 48
    .cfi_escape 0x0f, 2, 0x77, 48
    nop
    .cfi_def_cfa_register %rsp
    call malloc@PLT
    add $40, %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size switches_back, . - switches_back

    .section .note.GNU-stack, "", @progbits
