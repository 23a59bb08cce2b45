#pragma once

#include <linux/filter.h>

#include <array>

namespace memreel::recorder {

// Makes the program's call that turns seccomp on, and keeps the recorder from calls that would then be fatal.
// `filter` is null for the strict mode. Returns what the kernel does.
long enter_sandbox(const sock_fprog* filter, long number, const std::array<long, 3>& arguments);

// Whether a filter forbids a call that the recorder needs. A program that is run from here inherits the
// filter, and its recorder, which could not know of that, would be killed.
bool is_confined();

}  // namespace memreel::recorder
