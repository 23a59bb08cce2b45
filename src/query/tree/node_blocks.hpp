#pragma once

#include <vector>

#include "query/tree/tree_question.hpp"

namespace memreel::query {

// The blocks that are in a node of a tree at any time: those of these sites that meet the criteria.
struct NodeBlocks {
    std::vector<SiteId> sites;
    BlockCriteria criteria;  // the question's, and the size or the size class that the node lies under
};

// A block changes its node of age or of holder over time. With such an axis, the sites are those that the
// node has at the question's moment.
NodeBlocks blocks_of_node(const store::Trace& trace, const TreeQuestion& question,
                          const Progress& progress = {});

}  // namespace memreel::query
