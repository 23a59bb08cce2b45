#pragma once

#include <vector>

#include "query/graph/typed_snapshot.hpp"
#include "query/tree/block_groups.hpp"

namespace memreel::query {

// Like group_blocks(), for the blocks of a snapshot: each group has its `place`. The snapshot is used up.
std::vector<BlockGroup> group_snapshot_blocks(TypedSnapshot& snapshot, const BlockSelection& selection,
                                              const Grouping& grouping);

}  // namespace memreel::query
