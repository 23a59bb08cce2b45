#pragma once

#include <string>
#include <vector>

#include "query/timeline/indexed_trace.hpp"

namespace memreel::query {

struct TimelineQuestion {
    std::string heap;
    TimeSpan span;
    bool fine = false;  // decodes many more chunks, for a more exact curve
};

// A mark, a garbage collection or a failed allocation. Where there are too many to show, it is the first of
// its stretch of time.
struct MarkGroup {
    std::string name;
    Moment at;
    size_t count = 0;
};

// All that the viewer draws along its time axis.
struct Tracks {
    TimeColumns columns;
    std::vector<std::vector<HeapId>> series;  // one for each of the largest heaps, and one for the rest
    Timeline timeline;
    Moment highest;
    std::vector<MarkGroup> marks;
    std::vector<MarkGroup> collections;
    std::vector<MarkGroup> failures;
    std::vector<ResidentLevel> resident;
};

Tracks tracks_of(const IndexedTrace& trace, const TimelineQuestion& question, const Progress& progress = {});

}  // namespace memreel::query
