#pragma once

// How the hook of a patched function is entered, and calls the original.

#if defined(__x86_64__)
#include "recorder/arch/x86_64/patched_call.hpp"
#else
#error "The recorder does not know this processor."
#endif
