#include "query/graph/owner_tree.hpp"

#include "base/huge_pages.hpp"

namespace memreel::query {
namespace {

// A breadth-first search with two cursors in one queue. The first follows owning pointers only. The second
// follows the rest, and takes a step only when the first has nothing left to do.
class OwnerSearch {
public:
    OwnerSearch(const Snapshot& snapshot, BlockTypes& types, OwnerTree& tree)
        : snapshot_(snapshot), types_(types), tree_(tree) {}

    void add(NodeId node, NodeId owner, LinkId link) {
        tree_.reached.insert(node);
        tree_.nodes.push_back(node);
        tree_.owners.push_back(owner);
        tree_.links.push_back(link);
        is_done_.push_back(false);
    }

    void run() {
        while (second_ < tree_.nodes.size()) {
            if (first_ < tree_.nodes.size()) {
                if (types_[tree_.links[first_]].layout.is_known()) is_done_[first_] = scan(first_, true);
                ++first_;
            } else {
                if (!is_done_[second_]) scan(second_, false);
                ++second_;
            }
        }
    }

private:
    // Whether no edge was left for later.
    bool scan(size_t position, bool only_owning) {
        prefetch(position);
        const NodeId node = tree_.nodes[position];
        __builtin_prefetch(snapshot_.source_offsets.data() + snapshot_.first_edges[node]);
        __builtin_prefetch(snapshot_.target_offsets.data() + snapshot_.first_edges[node]);
        bool is_done = true;
        for (const uint32_t edge : snapshot_.edges_of(node)) {
            if (tree_.reached.contains(snapshot_.targets[edge])) continue;
            // In a list, the target is the very next node.
            __builtin_prefetch(&snapshot_.first_edges[snapshot_.targets[edge]]);
            const std::optional<LinkId> link = types_.follow(tree_.links[position], edge, only_owning);
            if (link) add(snapshot_.targets[edge], node, *link);
            is_done = is_done && link;
        }
        return is_done;
    }

    [[gnu::always_inline]] void prefetch(size_t position) const {
        if (position + kFarAhead >= tree_.nodes.size()) return;
        prefetch_edges(snapshot_, tree_.nodes, position);
        const uint32_t first = snapshot_.first_edges[tree_.nodes[position + kNearAhead]];
        __builtin_prefetch(snapshot_.source_offsets.data() + first);
        __builtin_prefetch(snapshot_.target_offsets.data() + first);
        const NodeId next = tree_.nodes[position + kNearAhead / 2];
        const size_t begin = snapshot_.first_edges[next];
        for (size_t edge = begin;
             edge < std::min<size_t>(snapshot_.first_edges[next + 1], begin + kNearAhead); ++edge) {
            const NodeId target = snapshot_.targets[edge];
            if (tree_.reached.contains(target)) continue;
            __builtin_prefetch(&snapshot_.sizes[target]);
            __builtin_prefetch(&snapshot_.sites[target]);
            __builtin_prefetch(&snapshot_.classes[target]);
        }
    }

    const Snapshot& snapshot_;
    BlockTypes& types_;
    OwnerTree& tree_;
    std::vector<bool> is_done_;
    size_t first_ = 0;
    size_t second_ = 0;
};

}  // namespace

OwnerTree::OwnerTree(const Snapshot& snapshot, BlockTypes& types) : reached(snapshot) {
    reserve_in_huge_pages(nodes, snapshot.first_edges.size());
    reserve_in_huge_pages(owners, snapshot.first_edges.size());
    reserve_in_huge_pages(links, snapshot.first_edges.size());
    OwnerSearch search(snapshot, types, *this);
    const std::vector<size_t> roots = roots_by_rank(snapshot);
    for (size_t index = 0; index < roots.size(); ++index) {
        search.add(snapshot.node_of_root(roots[index]), kNoNode, types.of_root(roots[index]));
        const bool ends_rank = index + 1 == roots.size() ||
                               snapshot.roots[roots[index + 1]].kind != snapshot.roots[roots[index]].kind;
        if (ends_rank) search.run();
    }
}

}  // namespace memreel::query
