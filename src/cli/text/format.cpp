#include "cli/text/format.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.hpp"

namespace memreel::cli {

std::string shell_word(std::string_view word) {
    const auto is_plain = [](char character) {
        return absl::ascii_isalnum(static_cast<unsigned char>(character)) ||
               std::string_view("%+,-./:=@_").find(character) != std::string_view::npos;
    };
    std::string text(word);
    if (!word.empty() && std::ranges::all_of(word, is_plain)) return text;
    if (printable(word) == word) return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
    return "$'" + printable(absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}})) + "'";
}

std::string shell_words(std::span<const std::string> words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
    return line;
}

}  // namespace memreel::cli
