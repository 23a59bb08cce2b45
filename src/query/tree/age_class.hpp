#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "store/trace.hpp"

namespace memreel::query {

// The classes of lifetimes and ages. Class 0 holds those below a microsecond, each later one those up to ten
// times as long, and the last all from 1000 seconds on.
inline constexpr size_t kLifetimeClasses = 11;
inline constexpr std::array<std::string_view, kLifetimeClasses> kLifetimeClassNames = {
    "below 1 µs", "1 to 10 µs", "10 to 100 µs", "0.1 to 1 ms",   "1 to 10 ms",    "10 to 100 ms",
    "0.1 to 1 s", "1 to 10 s",  "10 to 100 s",  "100 to 1000 s", "1000 s or more"};

// Where each class but the first begins.
std::array<Ticks, kLifetimeClasses - 1> lifetime_class_limits(const store::Trace& trace);

// Sorts blocks by how long before `now` they were allocated. Rows are in order of time, so each limit is
// turned into a row once, and no block's own time is looked up.
class AgeClasses {
public:
    AgeClasses(const store::Trace& trace, Ticks now);

    uint8_t of(const Block& block) const {
        return static_cast<uint8_t>(std::ranges::count_if(
            old_enough_, [&](Step first_younger) { return block.birth < first_younger; }));
    }

private:
    std::array<Step, kLifetimeClasses - 1> old_enough_{};  // for each limit, the rows that are that old
};

}  // namespace memreel::query
