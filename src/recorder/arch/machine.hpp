#pragma once

// Instructions and ABI constants of the processor. Each processor has a folder here with the same
// declarations, and the rest of the recorder reaches it only through the headers in this folder.

#if defined(__x86_64__)
#include "recorder/arch/x86_64/machine.hpp"
#elif defined(__aarch64__)
#include "recorder/arch/aarch64/machine.hpp"
#else
#error "The recorder does not know this processor."
#endif
