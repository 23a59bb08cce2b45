#include "query/graph/reachability.hpp"

#include <numeric>

#include "base/huge_pages.hpp"

namespace memreel::query {
namespace {

// Sites are numbered as they first allocate, and an owner is usually made before its parts.
std::vector<NodeId> lost_blocks_by_site(const Snapshot& snapshot, const NodeSet& reached) {
    std::vector<uint32_t> starts(1);
    for (NodeId block = 0; block < snapshot.blocks(); ++block) {
        if (reached.contains(block)) continue;
        const size_t next = index_of(snapshot.sites[block]) + 1;
        if (next >= starts.size()) starts.resize(next + 1);
        ++starts[next];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<NodeId> lost(starts.back());
    for (NodeId block = 0; block < snapshot.blocks(); ++block) {
        if (!reached.contains(block)) lost[starts[index_of(snapshot.sites[block])]++] = block;
    }
    return lost;
}

}  // namespace

void flood(const Snapshot& snapshot, std::vector<NodeId>& queue, NodeSet& seen) {
    for (size_t position = 0; position < queue.size(); ++position) {
        prefetch_edges(snapshot, queue, position);
        for (const uint32_t edge : snapshot.edges_of(queue[position])) {
            if (seen.insert(snapshot.targets[edge])) queue.push_back(snapshot.targets[edge]);
        }
    }
}

NodeSet reachable_nodes(const Snapshot& snapshot) {
    NodeSet reached(snapshot);
    std::vector<NodeId> queue;
    reserve_in_huge_pages(queue, snapshot.first_edges.size());
    for (size_t root = 0; root < snapshot.roots.size(); ++root)
        reached.insert(queue.emplace_back(snapshot.node_of_root(root)));
    flood(snapshot, queue, reached);
    return reached;
}

// The heads are found without computing strongly connected components. Flood from each block that is not yet
// seen: none of these starts can be reached from an earlier one. Then flood from the starts again, last to
// first. One that is still unseen at its turn can be reached from no other start, and so is a head.
void for_each_leak(const Snapshot& snapshot, const NodeSet& reached,
                   const std::function<void(std::span<const NodeId>)>& visit) {
    std::vector<NodeId> starts = lost_blocks_by_site(snapshot, reached);
    std::vector<NodeId> queue;
    queue.reserve(starts.size());
    NodeSet seen = reached;
    const auto flood_from = [&](NodeId block) {
        if (!seen.insert(block)) return false;
        queue.assign(1, block);
        flood(snapshot, queue, seen);
        return true;
    };
    size_t kept = 0;
    for (const NodeId block : starts) {
        if (flood_from(block)) starts[kept++] = block;
    }
    seen = reached;
    while (kept-- > 0) {
        if (flood_from(starts[kept])) visit(queue);
    }
}

}  // namespace memreel::query
