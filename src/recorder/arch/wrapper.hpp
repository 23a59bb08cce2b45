#pragma once

// MEMREEL_WRAPPER(name, flag, hook, real) is the assembly of `__wrap_name`, for static/wrappers.cpp. It jumps
// to `hook` if the byte `flag` is set, and else to `real`. Either gets the caller's arguments and return
// address, whatever the function's signature. The symbol is weak, and `memreel_wrapper_name` is a strong name
// for it.

#if defined(__x86_64__)
#include "recorder/arch/x86_64/wrapper.hpp"
#elif defined(__aarch64__)
#include "recorder/arch/aarch64/wrapper.hpp"
#endif

// clang-format off
#define MEMREEL_WRAPPER(name, flag, hook, real)          \
    ".pushsection .text\n"                               \
    ".balign 32\n"                                       \
    ".weak __wrap_" #name "\n"                           \
    ".hidden __wrap_" #name "\n"                         \
    ".type __wrap_" #name ", %function\n"                \
    "__wrap_" #name ":\n"                                \
    "memreel_wrapper_" #name ":\n"                       \
    ".cfi_startproc\n"                                   \
    MEMREEL_JUMP_BY_FLAG(#flag, #hook, #real)            \
    ".cfi_endproc\n"                                     \
    ".size __wrap_" #name ", . - __wrap_" #name "\n"     \
    ".popsection\n"
// clang-format on
