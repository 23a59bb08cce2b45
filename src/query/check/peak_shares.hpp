#pragma once

#include "query/processes/processes.hpp"
#include "query/seek/heap_selection.hpp"

namespace memreel::query {

// Where a trace has what its process adds to a peak.
struct PeakShare {
    std::optional<Step> step;  // after this many rows; nothing if the process was not running
    bool is_dropped = false;   // instead, it is the peak of the start that the trace has dropped

    // The process's own peak.
    static PeakShare of(const store::Trace& trace, const HeapSelection& heaps);
    // The live figures, by SiteId.
    std::vector<SiteTotal> totals(const store::Trace& trace, const HeapSelection& heaps) const;
};

struct PeakShares {
    std::vector<PeakShare> by_image;
    // Several processes count with dropped peaks, which they need not have had at the same time.
    bool is_upper_bound = false;
};

// The shares of the peak of all processes together, also if that lies in a start that some have dropped.
PeakShares shares_of_combined_peak(const ProcessFamily& family, const std::string& heap,
                                   const Progress& progress);

}  // namespace memreel::query
