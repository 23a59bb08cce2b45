#pragma once

#include <functional>
#include <span>

#include "query/seek/moment.hpp"
#include "query/seek/progress.hpp"

namespace memreel::query {

inline constexpr Range kAllAddresses{0, UINT64_MAX};

// Whether the block lies in `addresses`, at least in part. An empty block counts at its address.
inline bool touches(const Block& block, Range addresses) {
    return (block.address < addresses.end || addresses.end == UINT64_MAX) &&
           (block.address >= addresses.begin || block.end() > addresses.begin);
}

struct BlockFilter {
    HeapSelection heaps;
    Step since = 0;  // born in the rows from `since` up to `until`
    Step until = UINT64_MAX;
    Range addresses = kAllAddresses;
};

using BlockVisitor = std::function<void(std::span<const Block>)>;

// Shows every block that is live after `step` rows once, in batches and in no set order.
void for_each_live_block(const store::Trace& trace, Step step, const BlockFilter& filter,
                         const BlockVisitor& visit, const Progress& progress = {});

// The same in address order. Blocks that no census has in order must be sorted: if there are over
// `most_unsorted`, they are read in several passes.
void for_each_live_block_by_address(const store::Trace& trace, Step step, const BlockFilter& filter,
                                    const BlockVisitor& visit, const Progress& progress = {},
                                    size_t most_unsorted = size_t{4} << 20);

}  // namespace memreel::query
