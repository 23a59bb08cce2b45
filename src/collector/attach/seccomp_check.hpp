#pragma once

#include <array>

#include "collector/attach/target.hpp"

namespace memreel::collector {

using ForbiddenCalls = std::array<bool, 512>;  // by number

// Reads the seccomp filters of the target's threads, which the caller has stopped, and runs them on each
// system call of an errand and of the recorder. Throws an Error if one that is needed would fail or kill the
// program, or if the filters cannot be read and `trusts_unread` is false. Returns the fatal calls that the
// recorder can do without.
ForbiddenCalls check_seccomp(const Target& target, bool trusts_unread);

}  // namespace memreel::collector
