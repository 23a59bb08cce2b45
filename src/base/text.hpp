#pragma once

// Text as a terminal shows it. All but printable() expect text that has been through printable().

#include <string>
#include <string_view>
#include <vector>

namespace memreel::inline base {

// Control characters, direction overrides and invalid UTF-8 become visible escapes such as `\x1b`.
// Every symbol, path, mark or other text from a trace goes through this on its way to a terminal.
std::string printable(std::string_view text);

// In columns.
size_t width_of(std::string_view text);

// At most `width` columns, with `…` in place of the end, or for fit_end() of the beginning.
std::string fit(std::string_view text, size_t width);
std::string fit_end(std::string_view text, size_t width);
// With spaces added up to `width` columns.
std::string pad(std::string_view text, size_t width);

// Lines of at most `width` columns, broken at spaces where there are any. At least one.
std::vector<std::string> wrap(std::string_view text, size_t width);

}  // namespace memreel::inline base
