#pragma once

#include <string>
#include <vector>

#include "query/address/address_history.hpp"
#include "query/seek/heap_selection.hpp"
#include "query/seek/progress.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::query {

// The block that was last at an anomaly's address. After a double free, its end is the first free. If it has
// no end, it was live at the anomaly.
struct AnomalyOrigin {
    std::optional<BlockLifetime> block;
    bool searched_all = true;  // the search goes back only so far, so that it stays quick
};

AnomalyOrigin origin_of_anomaly(const store::Trace& trace, const Note& anomaly);

// The anomalies of one kind, heap and stack.
struct AnomalyGroup {
    Note first;
    uint64_t count = 0;
    std::vector<store::Location> callers;  // the innermost few, wrappers skipped

    // Of the first, after trace_origin().
    AnomalyOrigin origin;
    std::vector<store::Location> allocated_by, ended_by;  // as `callers`

    void trace_origin(const store::Trace& trace, SiteNames& names);
};

// In order of first occurrence, except that each kind comes once before any kind comes twice. If no heap is
// chosen, the anomalies that belong to no heap are included.
std::vector<AnomalyGroup> group_anomalies(const store::Trace& trace, const HeapSelection& heaps,
                                          SiteNames& names, Step since = 0, Step until = UINT64_MAX);

struct AnomaliesQuestion {
    std::string heap;  // whose peak `peak` means; the anomalies of all heaps are listed
    std::string since = "start";
    std::string until = "end";
    uint64_t first = 0;  // how many to skip
    uint64_t limit = UINT64_MAX;
};

struct AnomalyList {
    std::vector<Note> listed;
    uint64_t count = 0;  // between the two times, listed or not
};

AnomalyList list_anomalies(const store::Trace& trace, const AnomaliesQuestion& question,
                           const Progress& progress = {});

}  // namespace memreel::query
