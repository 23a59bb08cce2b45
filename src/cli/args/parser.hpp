#pragma once

#include "cli/args/command.hpp"

namespace memreel::cli {

// Fills in the parameters of the command that `arguments` name, and returns it. Returns null after
// printing help or the version. Bad usage is an Error.
const Command* parse_command_line(const Command& root, std::vector<std::string> arguments);

}  // namespace memreel::cli
