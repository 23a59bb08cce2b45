#pragma once

#include "store/trace.hpp"

namespace memreel::query {

// How the process ended, such as `exited with status 0`; empty if the trace does not say.
std::string describe_ending(const std::optional<Ending>& ending);
inline std::string describe_ending(const store::Trace& trace) { return describe_ending(trace.ending()); }

}  // namespace memreel::query
