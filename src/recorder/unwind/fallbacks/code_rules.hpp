#pragma once

#include <optional>

#include "recorder/linking/module_finder.hpp"
#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {

// The rule of a frame without a table, if its function's instructions and the stack agree on one. The module
// must be one that is never unloaded.
std::optional<UnwindRule> rule_from_code(const Caller& at, const ModuleLocation& module);

}  // namespace memreel::recorder
