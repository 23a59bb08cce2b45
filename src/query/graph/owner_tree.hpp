#pragma once

#include <vector>

#include "query/graph/block_types.hpp"

namespace memreel::query {

// For each reachable node, the one pointer that explains it best. That is a declared, owning pointer if
// there is one, even where a stale word on a stack or an iterator is nearer to a root. Among equals it is the
// one nearest to a root of the highest rank. The three columns are parallel, with each owner before its
// blocks.
struct OwnerTree {
    OwnerTree(const Snapshot& snapshot, BlockTypes& types);

    std::vector<NodeId> nodes;
    std::vector<NodeId> owners;  // kNoNode for a root
    std::vector<LinkId> links;
    NodeSet reached;
};

}  // namespace memreel::query
