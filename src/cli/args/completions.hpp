#pragma once

#include "cli/args/command.hpp"

namespace memreel::cli {

std::string bash_completions(const Command& root);
std::string zsh_completions(const Command& root);

}  // namespace memreel::cli
