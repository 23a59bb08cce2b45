// Reads the lengths of time that users type, such as `200ms`, `1.5s`, `10min`, `2h`, `3d` or `1h30min`, in
// any letter case. A number without a unit is in seconds.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace memreel::inline base {

// Throws an Error that shows the right form, also for more than a century.
std::chrono::microseconds parse_duration(std::string_view text);

// The duration on a clock of any rate, rounded down and at most UINT64_MAX. Nothing if it is no duration.
std::optional<uint64_t> duration_in_ticks(std::string_view text, uint64_t ticks_per_second);

// What to append to an error about `text` if it has a decimal comma, as in `0,5`. Otherwise it is empty.
std::string_view decimal_comma_hint(std::string_view text);

}  // namespace memreel::inline base
