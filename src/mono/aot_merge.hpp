#pragma once

#include <span>

#include "mono/aot_profile.hpp"

namespace memreel::aot {

// Returns a profile with each module, type and method once, in the order of first occurrence. Two builds of
// an assembly are two modules.
Profile merge(std::span<const Profile> profiles);

}  // namespace memreel::aot
