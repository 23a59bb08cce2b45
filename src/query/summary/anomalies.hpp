#pragma once

#include "query/seek/heap_selection.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::cli {

// The anomalies of one kind, heap and stack.
struct AnomalyGroup {
    Note first;
    uint64_t count = 0;
    std::vector<store::Location> callers;  // the innermost few, wrappers skipped
};

// In order of first occurrence, but each kind once before any kind twice. Without a chosen heap, all of them.
std::vector<AnomalyGroup> group_anomalies(const store::Trace& trace, const query::HeapSelection& heaps,
                                          query::SiteNames& names);

}  // namespace memreel::cli
