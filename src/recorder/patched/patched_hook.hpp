#pragma once

// The hooks of the functions that are patched in the allocators inside a program.

#include "recorder/arch/patched_call.hpp"

namespace memreel::recorder {

// A library in front of libc, such as TBB's proxy, may serve malloc by calling a patched function. From now
// on such a call is part of the one that the preloaded hook records.
void expect_patched_calls_from_malloc();

}  // namespace memreel::recorder
