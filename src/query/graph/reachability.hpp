#pragma once

#include <functional>
#include <span>
#include <vector>

#include "query/graph/nodes.hpp"

namespace memreel::query {

// Adds to `seen`, and appends to `queue`, all that can be reached from the nodes in `queue` without passing
// one that was seen.
void flood(const Snapshot& snapshot, std::vector<NodeId>& queue, NodeSet& seen);

NodeSet reachable_nodes(const Snapshot& snapshot);

// Divides the blocks outside `reached` into leaks, and visits each with its head first. A head is a block
// that no other points to, or the block from the earliest site in a cycle that nothing outside it points to.
// The rest of a leak hangs from its head. A block that hangs from several is given to one.
void for_each_leak(const Snapshot& snapshot, const NodeSet& reached,
                   const std::function<void(std::span<const NodeId>)>& visit);

}  // namespace memreel::query
