// The way into snapshot/transfer_finisher.cpp. The collector sends a thread here instead of to the
// instruction after its `svc`, with
//
//   x0    a ring::FinisherTask                x17   where to go on
//   x8    the number of the call              sp    lowered, and pointing to the call's first argument
//
// It goes on with the total in x0. To the program it is still inside the kernel, so it must leave the flags
// and all other registers as they are. The unwind information lets pthread_cancel and debuggers through.

#include "ring/aarch64/borrowed_frame.hpp"

static_assert(memreel::ring::kFinisherFrameDistance == 304);
asm(R"(
    .macro move_pair operation, first, second
    \operation x\first, x\second, [sp, 8 * \first]
    .endm
    .macro move_pairs operation
    .irp pair, "1,2", "3,4", "5,6", "7,8", "9,10", "11,12", "13,14", "15,16", "17,18"
    move_pair \operation, \pair
    .endr
    \operation x29, x30, [sp, 152]
    .endm

    .pushsection memreel_finisher, "ax", @progbits
    .globl memreel_finisher_entry, memreel_transfer_finisher
    .hidden memreel_transfer_finisher
    .balign 4
    .ascii "memreel!"
    .type memreel_transfer_finisher, @function
memreel_finisher_entry:
memreel_transfer_finisher:
    .cfi_startproc
    .cfi_return_column x17
    .cfi_def_cfa_offset 304
    move_pairs stp
    .cfi_offset x17, 136 - 304
    .cfi_offset x29, 152 - 304
    .cfi_offset x30, 160 - 304
    mrs x9, nzcv
    str x9, [sp, 168]
    mov x2, x0
    mov x0, sp
    mov x1, x8
    bl memreel_finish_transfer
    ldr x9, [sp, 168]
    msr nzcv, x9
    move_pairs ldp
    .cfi_restore x17
    .cfi_restore x29
    .cfi_restore x30
    add sp, sp, 304
    .cfi_def_cfa_offset 0
    ret x17
    .cfi_endproc
    .size memreel_transfer_finisher, . - memreel_transfer_finisher
    .popsection
)");
