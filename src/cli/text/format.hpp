// Formats figures (see base/format.hpp) and command lines for the terminal.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/format.hpp"

namespace memreel::cli {

// Printable, and quoted so that bash reads it back as the same word.
std::string shell_word(std::string_view word);
std::string shell_words(std::span<const std::string> words);

}  // namespace memreel::cli
