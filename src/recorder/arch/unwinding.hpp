#pragma once

// The processor's registers, and the rules by which its frames are left.

#if defined(__x86_64__)
#include "recorder/arch/x86_64/code_inspection.hpp"
#include "recorder/arch/x86_64/registers.hpp"
#include "recorder/arch/x86_64/unwind_rule.hpp"
#elif defined(__aarch64__)
#include "recorder/arch/aarch64/code_inspection.hpp"
#include "recorder/arch/aarch64/registers.hpp"
#include "recorder/arch/aarch64/unwind_rule.hpp"
#else
#error "The recorder does not know this processor."
#endif
