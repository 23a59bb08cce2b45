#pragma once

#include <vector>

#include "query/summary/heap_summaries.hpp"
#include "query/tree/block_selection.hpp"

namespace memreel::query {

// How the live bytes of some blocks rise and fall. A trace stores that only for whole heaps, so this takes a
// replay of the rows in which the blocks are allocated.
struct SelectedLevels {
    Moment peak;
    std::vector<HeapSummary> heaps;  // those that have any of the blocks, with their peaks; the largest first
    std::vector<uint64_t> columns;   // the most in each
};

SelectedLevels levels_of(const store::Trace& trace, const BlockSelection& selection,
                         const TimeColumns& columns, const Progress& progress = {});

// The first moment at which the selected blocks hold their most bytes.
Moment peak_of(const store::Trace& trace, const BlockSelection& selection);

}  // namespace memreel::query
