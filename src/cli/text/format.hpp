// Formats figures (see base/format.hpp) and command lines for the terminal.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/format.hpp"
#include "base/text.hpp"

namespace memreel::cli {

// Each as shell_word() gives it.
std::string shell_words(std::span<const std::string> words);

}  // namespace memreel::cli
