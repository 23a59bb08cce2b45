#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/row.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

struct TotalsSummary {
    Step step = 0;      // the totals are those of all rows before it; always the end of a chunk
    bool full = false;  // otherwise changes since the section before
};

template <>
inline constexpr auto kLayout<TotalsSummary> = std::tuple(&TotalsSummary::step, &TotalsSummary::full);

// Writes changes, and a full table whenever reading the changes would take longer than reading one.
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
