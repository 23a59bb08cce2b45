#pragma once

#include <string_view>

namespace memreel::names {

// Whether `pattern` occurs in `text`, as in a LeakSanitizer suppression: `*` stands for any run of
// characters, a leading `^` for the start of the text and a trailing `$` for its end.
bool matches_pattern(std::string_view pattern, std::string_view text);

}  // namespace memreel::names
