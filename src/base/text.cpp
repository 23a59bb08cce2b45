#include "base/text.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <clocale>
#include <cwchar>

namespace memreel::inline base {
namespace {

struct Character {
    size_t bytes = 1;
    wchar_t code = 0;
    int width = -1;  // negative if invalid or not printable
};

// Decodes the first character. Text is taken as UTF-8 whatever the user's locale, so that output is the same
// everywhere.
Character first_of(std::string_view text) {
    if (text.front() >= ' ' && text.front() < 0x7f) return {1, text.front(), 1};
    static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t before = ::uselocale(utf8);
    Character character;
    std::mbstate_t state{};
    const size_t bytes = std::mbrtowc(&character.code, text.data(), text.size(), &state);
    if (bytes >= 1 && bytes <= 4) character = {bytes, character.code, ::wcwidth(character.code)};
    ::uselocale(before);
    return character;
}

// Unicode's direction overrides can make a name look like another one.
bool reorders_text(wchar_t code) {
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

// Returns the length in bytes of the longest prefix that fits in `width` columns.
size_t prefix_within(std::string_view text, size_t width) {
    size_t bytes = 0;
    while (bytes < text.size()) {
        const Character character = first_of(text.substr(bytes));
        const auto columns = static_cast<size_t>(std::abs(character.width));
        if (columns > width) break;
        width -= columns;
        bytes += character.bytes;
    }
    return bytes;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const Character character = first_of(text);
        if (character.width >= 0 && !reorders_text(character.code)) {
            shown += text.substr(0, character.bytes);
        } else {
            for (const char byte : text.substr(0, character.bytes)) {
                shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
            }
        }
        text.remove_prefix(character.bytes);
    }
    return shown;
}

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

size_t width_of(std::string_view text) {
    size_t width = 0;
    while (!text.empty()) {
        const Character character = first_of(text);
        width += static_cast<size_t>(std::abs(character.width));
        text.remove_prefix(character.bytes);
    }
    return width;
}

std::string fit(std::string_view text, size_t width) {
    if (prefix_within(text, width) == text.size()) return std::string(text);
    return width == 0 ? "" : std::string(text.substr(0, prefix_within(text, width - 1))) + "…";
}

std::string fit_end(std::string_view text, size_t width) {
    size_t left = width_of(text);
    if (left <= width) return std::string(text);
    if (width == 0) return "";
    while (left >= width) {
        const Character character = first_of(text);
        left -= static_cast<size_t>(std::abs(character.width));
        text.remove_prefix(character.bytes);
    }
    return "…" + std::string(text);
}

std::string pad(std::string_view text, size_t width) {
    return std::string(text) + std::string(width - std::min(width, width_of(text)), ' ');
}

std::vector<std::string> wrap(std::string_view text, size_t width) {
    std::vector<std::string> lines;
    do {
        // No character is wider than two columns, so every line takes at least one.
        size_t end = prefix_within(text, std::max<size_t>(width, 2));
        const size_t space = text.rfind(' ', end);
        if (end < text.size() && space != std::string_view::npos && space > 0) end = space;
        lines.emplace_back(text.substr(0, end));
        text.remove_prefix(end);
        if (text.starts_with(' ')) text.remove_prefix(1);
    } while (!text.empty());
    return lines;
}

}  // namespace memreel::inline base
