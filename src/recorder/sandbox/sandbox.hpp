#pragma once

#include <linux/filter.h>

#include <array>

namespace memreel::recorder {

// Makes the program's call that turns seccomp on, and keeps the recorder from calls that would then be fatal.
// `filter` is null for the strict mode. Returns what the kernel does.
long enter_sandbox(const sock_fprog* filter, long number, const std::array<long, 3>& arguments);

// Whether there are such calls. The recorder of a new image could not know of them.
bool is_confined();

}  // namespace memreel::recorder
