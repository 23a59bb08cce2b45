#pragma once

#include <functional>
#include <string>
#include <vector>

#include "query/timeline/timeline.hpp"
#include "query/tree/tree_question.hpp"

namespace memreel::query {

// The live bytes of some groups of sites over time.
struct SiteCurves {
    TimeColumns columns;
    // By group and column, at the moment of the column when the groups together held most.
    std::vector<std::vector<uint64_t>> live_bytes;
    // If false, only the moments with stored totals were looked at, which are a few chunks apart.
    bool exact = true;
};

struct CurveOptions {
    static constexpr uint32_t kNoGroup = UINT32_MAX;

    TimeColumns columns;
    std::vector<uint32_t> group_of_site;  // by SiteId
    size_t groups = 1;
    size_t max_chunks = 400;  // the rows are read if they lie in at most so many
    // If set, only these blocks count. Totals cannot tell them apart, so all rows are then read.
    std::function<bool(const Block&)> accepts;
};

SiteCurves site_curves(const store::Trace& trace, const CurveOptions& options, const Progress& progress = {});

struct NodeCurveQuestion {
    TreeQuestion tree;
    TimeSpan span;
};

// The live bytes over time of one node of a tree, as a single group.
SiteCurves curve_of_node(const store::Trace& trace, const NodeCurveQuestion& question,
                         const Progress& progress = {});

struct LargestSitesQuestion {
    std::string heap;
    TimeSpan span;
    std::vector<std::string> wrappers;
};

// A group for each of the functions that hold most at some time, and a last one for all others.
struct LargestSites : SiteCurves {
    std::vector<store::NameId> functions;
};

// The functions are the same for any span, so that they keep their colours as the user zooms.
LargestSites curves_of_largest_sites(const store::Trace& trace, const LargestSitesQuestion& question,
                                     const Progress& progress = {});

}  // namespace memreel::query
