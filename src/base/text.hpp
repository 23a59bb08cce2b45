#pragma once

// Escapes, measures and lays out text for a terminal. The other functions expect text that has been through
// printable().

#include <string>
#include <string_view>
#include <vector>

namespace memreel::inline base {

// Control characters, direction overrides and invalid UTF-8 become visible escapes such as `\x1b`.
// Every symbol, path, mark or other text from a trace goes through this on its way to a terminal.
std::string printable(std::string_view text);
// Printable, and quoted so that bash reads it back as the same word.
std::string shell_word(std::string_view word);

// Counts the terminal columns that the text takes.
size_t width_of(std::string_view text);

// These shorten text to at most `width` columns. fit() puts `…` in place of the end, and fit_end() in place
// of the beginning.
std::string fit(std::string_view text, size_t width);
std::string fit_end(std::string_view text, size_t width);
// Appends spaces up to `width` columns.
std::string pad(std::string_view text, size_t width);

// Breaks text into lines of at most `width` columns, at spaces where there are any. Returns at least one
// line.
std::vector<std::string> wrap(std::string_view text, size_t width);

}  // namespace memreel::inline base
