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

// Most sites are idle at any time, so a section usually lists only the changes since the one before. A reader
// must then add up all sections since the last full one. To bound that, the encoder writes a full section
// whenever the changes since the last would take about twice as long to read.
class TotalsEncoder {
public:
    struct Encoded {
        bool full = false;
        std::vector<std::string> parts;
    };

    Encoded encode(std::span<const SiteTotal> totals, bool force_full);

private:
    std::vector<SiteTotal> written_;
    size_t changes_since_full_ = 0;
};

// Adds a section's figures to `totals`, which has an entry for every site.
void add_totals(SectionReader<SectionKind::kTotals> reader, std::span<SiteTotal> totals);

}  // namespace memreel::store
