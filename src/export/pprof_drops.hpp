#pragma once

#include <span>
#include <string>

#include "store/trace.hpp"

namespace memreel::exports {

// Returns a profile's `drop_frames` for these stacks: a regular expression for the functions inside the
// allocation sites that only pass the request on. Without it, `pprof -top` would list nothing but those.
std::string frames_to_drop(const store::Trace& trace, std::span<const StackId> stacks);

}  // namespace memreel::exports
