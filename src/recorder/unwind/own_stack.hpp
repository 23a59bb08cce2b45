#pragma once

#include "recorder/unwind/stack_memory.hpp"

namespace memreel::recorder {

// The stack that the calling thread was started on. It makes no call, so it is safe anywhere.
StackBounds find_own_stack();

// The end of the memory that has a thread's stack, its descriptor and its thread storage. Returns 0 if
// `thread` is no pthread_t, or no longer one.
uint64_t find_end_of_stack_memory(uint64_t thread);

}  // namespace memreel::recorder
