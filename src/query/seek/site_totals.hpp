#pragma once

#include <vector>

#include "store/trace.hpp"

namespace memreel::query {

// What each site has done in the first `step` rows, indexed by SiteId. It reads the nearest stored
// totals and the few chunks between them and `step`, however long the trace is.
std::vector<SiteTotal> site_totals(const store::Trace& trace, Step step);

// Turns the totals after `from` rows into those after `to` rows, in either direction.
void move_totals(const store::Trace& trace, std::span<SiteTotal> totals, Step from, Step to);

}  // namespace memreel::query
