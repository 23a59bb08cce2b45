#pragma once

#include "cli/args/command.hpp"

namespace memreel::cli {

// One page in roff, with a section for each command.
std::string man_page(const Command& root);

}  // namespace memreel::cli
