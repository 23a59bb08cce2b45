#include "cli/text/format.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace memreel::cli {

std::string shell_words(std::span<const std::string> words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
    return line;
}

}  // namespace memreel::cli
