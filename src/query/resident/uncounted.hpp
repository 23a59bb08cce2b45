#pragma once

#include <string>

#include "store/trace.hpp"

namespace memreel::query {

// A sentence about resident memory that the program took from the kernel itself and that no heap accounts
// for, as with Python's small objects or a Rust program's own allocator. Empty unless there is much of it. No
// block is read, so it is quick and works on a sampled trace, but the figure is a lower bound.
std::string describe_uncounted_memory(const store::Trace& trace);

}  // namespace memreel::query
