#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

namespace memreel::sql {

using Null = std::monostate;

// One cell. A text is valid until the next cell is asked for.
using Value = std::variant<Null, int64_t, double, std::string_view>;

// SQLite's integers are signed, so those from 2^63 on are negative, as its own hexadecimal literals are.
inline Value integer(uint64_t number) { return static_cast<int64_t>(number); }
inline Value integer_or_null(uint64_t number) { return number == 0 ? Value() : integer(number); }
inline Value text_or_null(std::string_view text) { return text.empty() ? Value() : text; }

// The declared types of columns. SQLite goes by the first word, and the second says how to print a value.
inline constexpr std::string_view kInteger = "INTEGER";
inline constexpr std::string_view kAddress = "INTEGER ADDRESS";
inline constexpr std::string_view kSeconds = "REAL SECONDS";
inline constexpr std::string_view kText = "TEXT";

}  // namespace memreel::sql
