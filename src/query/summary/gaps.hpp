#pragma once

#include "query/sites/hot_sites.hpp"

namespace memreel::cli {

// What the recording could not see, and what could not be named.
struct Gaps {
    std::vector<std::string> sentences;  // not yet printable
    bool lacks_symbols = false;
};

// The totals are indexed by SiteId.
Gaps find_gaps(const store::Trace& trace, const HotSites& sites, std::span<const SiteTotal> peak_totals,
               std::span<const SiteTotal> end_totals);

}  // namespace memreel::cli
