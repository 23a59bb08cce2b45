#pragma once

#include <span>

#include "mono/aot_profile.hpp"

namespace memreel::aot {

// Each module, type and method once, where it first occurs. Two builds of an assembly are two modules.
Profile merge(std::span<const Profile> profiles);

}  // namespace memreel::aot
