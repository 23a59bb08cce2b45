#pragma once

#include <optional>
#include <string_view>

#include "store/trace.hpp"

namespace memreel::query {

// The time in the trace at which the local clock showed `14:05`, `14:05:30.25` or `2026-03-01 14:05:30`.
// The text is in lower case, and may end in ` utc`. Nothing if the text has no such form. It is an Error if
// the trace does not cover that time, or covers it on several days.
std::optional<Ticks> parse_time_of_day(const store::Trace& trace, std::string_view text);

}  // namespace memreel::query
