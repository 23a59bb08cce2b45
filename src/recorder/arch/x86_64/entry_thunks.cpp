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

// Each thunk takes 16 bytes, and puts the address of its EntryHook in r11. That and r10 are free at a call.
asm(R"(
    .macro thunks name, common
    .globl \name
    .hidden \name
    .balign 16
\name:
    .set .Lindex, 0
    .rept 256
    endbr64
    leaq memreel_own_attach_state + 24 + 168 * .Lindex(%rip), %r11
    jmp \common
    .balign 16
    .set .Lindex, .Lindex + 1
    .endr
    .endm

    .pushsection .text
    .cfi_startproc
    thunks memreel_entrances, .Lenter
    thunks memreel_onward_thunks, .Lgo_onward

.Lenter:
    leaq .Lback_from_allocator(%rip), %r10
    cmpq %r10, (%rsp)
    je .Lpass
    movq (%rsp), %r10
    subq 16(%r11), %r10
    cmpq 24(%r11), %r10
    jb .Lpass
    jmp *(%r11)

.Lgo_onward:
    cmpq $0, 32(%r11)
    jne .Lcall_allocator
.Lpass:
    jmp *8(%r11)
.Lcall_allocator:
    subq $8, %rsp
    .cfi_adjust_cfa_offset 8
    call *8(%r11)
.Lback_from_allocator:
    addq $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .popsection
)");
