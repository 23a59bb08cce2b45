#pragma once

// How `growth` and `top` show a change.

#include <cstdint>
#include <span>
#include <string>

#include "store/trace.hpp"

namespace memreel::cli {

// `+1.50 KiB`, `-512 B` or `0 B`
std::string format_change(int64_t bytes);
// `+1.50 KiB/s`. A slow rate is given for a minute, an hour or a day, so that it does not round to nothing.
std::string format_rate(double bytes_per_second);
// As format_seconds(), but `12min 5s` or `3d 2h` for a long time. Either can be typed as a time.
std::string format_span(double seconds);
// A curve in `width` columns such as `▁▂▄▆█`, from its lowest level to its highest. `width` is at least 2.
std::string sparkline(std::span<const uint64_t> levels, size_t width);
// The trace of a start script shows nothing of its server. This is a sentence that says so, or empty.
std::string why_ended_by_exec(const store::Trace& trace);

}  // namespace memreel::cli
