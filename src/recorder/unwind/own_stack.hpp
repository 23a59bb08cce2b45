#pragma once

#include "recorder/unwind/stack_memory.hpp"

namespace memreel::recorder {

// The stack that the calling thread was started on. It makes no call, so it is safe anywhere.
StackBounds find_own_stack();

}  // namespace memreel::recorder
