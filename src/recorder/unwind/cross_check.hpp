#pragma once

#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder {

// The test mode: whether libgcc's unwinder finds the stack that `unwinder` has just found.
// The collector preloads libgcc for it.
bool libgcc_agrees(const Unwinder& unwinder, const Caller& caller);
// False if the caller is libgcc itself, which allocates while it holds its unwinder's lock.
bool libgcc_can_unwind(const Caller& caller);

}  // namespace memreel::recorder
