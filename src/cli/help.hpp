#pragma once

#include "cli/command.hpp"

namespace memreel::cli {

// `path` is what the user types to reach the command, such as `memreel aot show`.
std::string help_text(const Command& command, const std::string& path);

}  // namespace memreel::cli
