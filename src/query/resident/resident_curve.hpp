// The resident size over time.
#pragma once

#include <optional>
#include <vector>

#include "query/seek/moment.hpp"
#include "query/timeline/timeline.hpp"

namespace memreel::query {

// The highest level that was measured in each column, and the nearest one beyond each end.
std::vector<ResidentLevel> resident_points(const store::Trace& trace, const TimeColumns& columns);

// A level for every column of the whole trace: straight lines between the measured ones, from 0 at the start.
std::vector<uint64_t> resident_curve(const store::Trace& trace, const TimeColumns& columns);

// The resident bytes at a moment, if any were measured by then.
std::optional<uint64_t> resident_bytes_at(const store::Trace& trace, const Moment& moment);

}  // namespace memreel::query
