// The two thunks of each hook that is bound by a patch. attach/entry_hooks.hpp says what they are for.

#include <cstddef>

#include "ring/errand.hpp"

using memreel::ring::AttachState;
using memreel::ring::EntryHook;

static_assert(offsetof(AttachState, hooks) == 24 && sizeof(EntryHook) == 168 &&
              memreel::ring::kMaxEntryHooks == 256);
static_assert(offsetof(EntryHook, hook) == 0 && offsetof(EntryHook, original) == 8 &&
              offsetof(EntryHook, inner_begin) == 16 && offsetof(EntryHook, inner_bytes) == 24 &&
              offsetof(EntryHook, is_allocator) == 32);

// Each thunk takes 16 bytes, and puts the address of its EntryHook in x17. That, x16 and x15 are free at a
// call. A jump through x16 may land where a call may.
asm(R"(
    .macro thunks name, common
    .globl \name
    .hidden \name
    .balign 16
\name:
    .set .Lindex, 0
    .rept 256
    bti c
    adrp x17, memreel_own_attach_state + 24 + 168 * .Lindex
    add x17, x17, :lo12:memreel_own_attach_state + 24 + 168 * .Lindex
    b \common
    .set .Lindex, .Lindex + 1
    .endr
    .endm

    .pushsection .text
    .cfi_startproc
    thunks memreel_entrances, .Lenter
    thunks memreel_onward_thunks, .Lgo_onward

.Lenter:
    adr x16, .Lback_from_allocator
    cmp x16, x30
    b.eq .Lpass
    ldp x15, x16, [x17, 16]
    sub x15, x30, x15
    cmp x15, x16
    b.lo .Lpass
    ldr x16, [x17]
    br x16

.Lgo_onward:
    ldr x16, [x17, 32]
    cbnz x16, .Lcall_allocator
.Lpass:
    ldr x16, [x17, 8]
    br x16
.Lcall_allocator:
    paciasp
    .cfi_negate_ra_state
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    ldr x16, [x17, 8]
    blr x16
.Lback_from_allocator:
    ldp x29, x30, [sp], 16
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    autiasp
    .cfi_negate_ra_state
    ret
    .cfi_endproc
    .popsection
)");
