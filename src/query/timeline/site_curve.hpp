#pragma once

#include "query/timeline/timeline.hpp"

namespace memreel::query {

struct SiteCurve {
    std::vector<uint64_t> live_bytes;  // by column
    // If so, each column has the most that held in it. If not, the most among the stored totals.
    bool exact = true;
};

// The live bytes of some sites together. Reads the rows if they lie in at most `most_chunks`.
SiteCurve site_curve(const store::Trace& trace, std::span<const SiteId> sites, const TimeColumns& columns,
                     size_t most_chunks, const Progress& progress = {});

}  // namespace memreel::query
