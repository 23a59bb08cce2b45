#pragma once

// clang-format off
#define MEMREEL_JUMP_BY_FLAG(flag, if_set, if_clear) \
    "endbr64\n"                                      \
    "cmpb $0, " flag "(%rip)\n"                      \
    "je " if_clear "@PLT\n"                          \
    "jmp " if_set "@PLT\n"
// clang-format on
