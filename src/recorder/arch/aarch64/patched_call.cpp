#include "recorder/arch/patched_call.hpp"

#include <cstddef>

using memreel::recorder::CallRegisters;

static_assert(sizeof(CallRegisters) == 656 && offsetof(CallRegisters, vectors) == 144);
static_assert(offsetof(memreel::ring::PatchedFunction, original) == 24 &&
              memreel::ring::kStackArgumentWords == 16 && memreel::ring::kRouteBytes == 64);

asm(R"(
    # Stores or loads the CallRegisters at x17.
    .macro move_pair operation, kind, first, second, offset
    \operation \kind\first, \kind\second, [x17, \offset]
    .endm
    .macro move_call_registers pair_operation, operation
    .set .Loffset, 0
    .irp pair, "0,1", "2,3", "4,5", "6,7", "8,9", "10,11", "12,13", "14,15"
    move_pair \pair_operation, x, \pair, .Loffset
    .set .Loffset, .Loffset + 16
    .endr
    \operation x18, [x17, 128]
    .set .Loffset, 144
    .irp pair, "0,1", "2,3", "4,5", "6,7", "8,9", "10,11", "12,13", "14,15"
    move_pair \pair_operation, q, \pair, .Loffset
    .set .Loffset, .Loffset + 32
    .endr
    .irp pair, "16,17", "18,19", "20,21", "22,23", "24,25", "26,27", "28,29", "30,31"
    move_pair \pair_operation, q, \pair, .Loffset
    .set .Loffset, .Loffset + 32
    .endr
    .endm

    # Pushes a PatchedFrame. A jump through x16 may land on paciasp, but it comes second here.
    .macro open_frame
    bti c
    mov x16, x30
    paciasp
    .cfi_negate_ra_state
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    .cfi_def_cfa_register x29
    stp x17, x16, [sp, 16]
    .endm

    .macro close_frame
    mov sp, x29
    .cfi_def_cfa_register sp
    ldp x29, x30, [sp], 32
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    autiasp
    .cfi_negate_ra_state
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
    open_frame
    mov x6, sp
    bl \hook
    close_frame
    ret
    .cfi_endproc
    .balign 64
    .endr

    .cfi_startproc
    open_frame
    sub sp, sp, 656
    mov x17, sp
    move_call_registers stp, str
    mov x0, sp
    mov x1, x29
    bl memreel_serve_patched
    # The flags keep the answer.
    tst w0, 1
    mov x17, sp
    move_call_registers ldp, ldr
    ldr x16, [x29, 16]
    ldr x16, [x16, 24]
    close_frame
    b.ne 1f
    ret
1:  br x16
    .cfi_endproc
    .size memreel_patched_entry, . - memreel_patched_entry

    .type memreel_call_patched, @function
    .balign 16
memreel_call_patched:
    .cfi_startproc
    .cfi_personality 0x1b, memreel_patched_personality
    mov x17, x0
    open_frame
    cbz x2, 1f
    sub sp, sp, 128
    .irp offset, 0, 32, 64, 96
    ldp q0, q1, [x2, \offset]
    stp q0, q1, [sp, \offset]
    .endr
1:  mov x16, x1
    move_call_registers ldp, ldr
    blr x16
    ldr x17, [x29, 16]
    move_call_registers stp, str
    close_frame
    ret
    .cfi_endproc
    .size memreel_call_patched, . - memreel_call_patched
    .popsection
)");
