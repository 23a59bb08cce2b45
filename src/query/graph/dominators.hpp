#pragma once

#include <vector>

#include "query/graph/nodes.hpp"

namespace memreel::query {

// The dominator of a root, and of a block that several roots reach by separate ways.
inline constexpr NodeId kAllRoots = kNoNode - 1;

// By node, its immediate dominator: the last node that every path from the roots to it passes. It is kNoNode
// for a lost block. A root counts only for what no root of a higher rank reaches.
std::vector<NodeId> immediate_dominators(const Snapshot& snapshot);

}  // namespace memreel::query
