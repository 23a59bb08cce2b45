#pragma once

// For code that the collector copies into a process where the recorder is not loaded. Such code must lie in
// one section, and refer to nothing outside it: no constant, no variable and no function, not even memcpy. It
// also runs between two instructions of the program, so it keeps off the vector registers.
//
// MEMREEL_DETACHED(section) marks such a function. call_kernel returns a system call's result, or minus the
// error number.

#if defined(__x86_64__)
#include "recorder/arch/x86_64/detached_code.hpp"
#elif defined(__aarch64__)
#include "recorder/arch/aarch64/detached_code.hpp"
#else
#error "The recorder does not know this processor."
#endif
