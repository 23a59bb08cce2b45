#pragma once

#include "cli/args/command.hpp"

namespace memreel::cli {

std::string label_of(const Parameter& parameter);
std::string description_of(const Parameter& parameter);

// `path` is what the user types to reach the command, such as `memreel aot show`.
std::string usage_of(const Command& command, std::string path);
std::string help_text(const Command& command, const std::string& path);

}  // namespace memreel::cli
