#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/row.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

// Every few chunks, a totals section stores each site's SiteTotal. To get the sums at any step, a query takes
// the nearest totals and applies or undoes the few chunks in between. query/seek/site_totals.hpp does that.
struct TotalsSummary {
    Step step = 0;      // the totals are those of all rows before it; always the end of a chunk
    bool full = false;  // if false, it holds the changes since the totals section before
};

template <>
inline constexpr auto kLayout<TotalsSummary> = std::tuple(&TotalsSummary::step, &TotalsSummary::full);

// Adds a section's figures to `totals`, which has an entry for every site.
void add_totals(SectionReader<SectionKind::kTotals> reader, std::span<SiteTotal> totals);

}  // namespace memreel::store
