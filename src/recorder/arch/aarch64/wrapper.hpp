#pragma once

// The first instruction is `bti c`. A conditional branch does not reach far enough to go straight to a
// target.
// clang-format off
#define MEMREEL_JUMP_BY_FLAG(flag, if_set, if_clear) \
    "hint #34\n"                                     \
    "adrp x16, " flag "\n"                           \
    "ldrb w16, [x16, #:lo12:" flag "]\n"             \
    "cbnz w16, 1f\n"                                 \
    "b " if_clear "\n"                               \
    "1: b " if_set "\n"
// clang-format on
