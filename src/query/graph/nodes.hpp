#pragma once

// What the traversals of a snapshot share.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "model/snapshot.hpp"

namespace memreel::query {

inline constexpr NodeId kNoNode = UINT32_MAX;

// A bit for each node. At 10^7 nodes it still fits in the cache, which no other column does.
class NodeSet {
public:
    explicit NodeSet(const Snapshot& snapshot) : words_((snapshot.first_edges.size() + 63) / 64) {}

    bool contains(NodeId node) const { return (words_[node / 64] >> (node % 64) & 1) != 0; }
    // False if it was there already.
    bool insert(NodeId node) {
        if (contains(node)) return false;
        words_[node / 64] |= uint64_t{1} << (node % 64);
        return true;
    }

private:
    std::vector<uint64_t> words_;
};

// The roots' positions, highest rank first.
inline std::vector<size_t> roots_by_rank(const Snapshot& snapshot) {
    std::vector<size_t> roots(snapshot.roots.size());
    std::iota(roots.begin(), roots.end(), 0);
    std::ranges::stable_sort(roots, {}, [&](size_t root) { return snapshot.roots[root].kind; });
    return roots;
}

// A breadth-first search knows its next nodes, so their edges can be on the way from memory while it works on
// `queue[position]`. Finding a node's edges takes two loads, one after the other, hence two distances.
inline constexpr size_t kFarAhead = 32;
inline constexpr size_t kNearAhead = 16;

// GCC takes a function that only prefetches for one without effect, and drops the call unless it is inlined.
[[gnu::always_inline]] inline void prefetch_edges(const Snapshot& snapshot, std::span<const NodeId> queue,
                                                  size_t position) {
    if (position + kFarAhead >= queue.size()) return;
    __builtin_prefetch(&snapshot.first_edges[queue[position + kFarAhead]]);
    __builtin_prefetch(snapshot.targets.data() + snapshot.first_edges[queue[position + kNearAhead]]);
}

}  // namespace memreel::query
