#pragma once

#include <string>

#include "symbols/module_symbols.hpp"

namespace memreel::symbols {

// The package that has the debug file of a binary, such as `zlib1g-dbgsym` or `zlib-debuginfo`. It is empty
// unless this machine has the same build at that path, and dpkg or rpm has installed it.
std::string debug_package_of(const ModuleQuery& module);

}  // namespace memreel::symbols
