#pragma once

// How `growth` and `top` show a change.

#include <cstdint>
#include <span>
#include <string>

namespace memreel::cli {

// `+1.50 KiB`, `-512 B` or `0 B`
std::string format_change(int64_t bytes);
// `+1.50 KiB/s`. A slow rate is given for a minute, an hour or a day, so that it does not round to nothing.
std::string format_rate(double bytes_per_second);
// A curve in `width` columns such as `▁▂▄▆█`, from its lowest level to its highest. `width` is at least 2.
std::string sparkline(std::span<const uint64_t> levels, size_t width);

}  // namespace memreel::cli
