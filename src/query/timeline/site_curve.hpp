#pragma once

#include "query/timeline/timeline.hpp"
#include "query/tree/tree_question.hpp"

namespace memreel::query {

struct SiteCurve {
    TimeColumns columns;
    std::vector<uint64_t> live_bytes;  // by column
    // If true, each column has the most that held at any moment of it. Otherwise it has the most among the
    // stored
    // totals, which are a few chunks apart.
    bool exact = true;
};

// The live bytes of some sites together. Reads the rows if they lie in at most `max_chunks`.
SiteCurve site_curve(const store::Trace& trace, std::span<const SiteId> sites, const TimeColumns& columns,
                     size_t max_chunks, const Progress& progress = {});

struct NodeCurveQuestion {
    TreeQuestion tree;
    TimeSpan span;
};

// The live bytes over time of one node of a tree.
SiteCurve curve_of_node(const store::Trace& trace, const NodeCurveQuestion& question,
                        const Progress& progress = {});

}  // namespace memreel::query
