#pragma once

#include <string>
#include <string_view>

namespace memreel::inline base {

enum class CsvQuotes { kAlways, kIfNeeded };

// A text of the user's as a field of CSV. It stays on one line, and no spreadsheet takes it for a formula:
// one that begins like a formula gets an apostrophe in front.
std::string csv_field(std::string_view text, CsvQuotes quotes);

}  // namespace memreel::inline base
