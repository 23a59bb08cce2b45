#include "query/diff/compared_tree.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace memreel::query {

ComparedTree::ComparedTree(const store::Trace& trace, const TreeQuestion& question,
                           const std::optional<Baseline>& baseline, const Progress& progress)
    : question_(question) {
    const bool baseline_is_drawn = baseline && baseline->is_drawn;
    // The trace that is not drawn keeps all its blocks, since counterparts() finds the root among them.
    TreeQuestion whole = question;
    whole.node.clear();
    Tree drawn = tree_of(trace, baseline_is_drawn ? whole : question, progress);
    if (baseline) {
        Tree other = baseline_tree_of(*baseline, trace, baseline_is_drawn ? question : whole, progress);
        if (baseline_is_drawn) std::swap(drawn, other);
        other_ = baseline_is_drawn ? &trace : &baseline->trace;
        other_groups_ = std::move(other.groups);
    }
    nodes_ = nodes_of(baseline_is_drawn ? baseline->trace : trace, drawn, progress);
    path_ = std::move(drawn.shape.path);
}

std::vector<ForeignNode> ComparedTree::counterparts() const {
    if (other_ == nullptr) return {};
    // The nodes on the way to the root come first, and are taken off again at the end.
    std::vector<ForeignNode> foreign(1);
    for (const NodeKey key : question_.node) foreign.push_back({foreign.size() - 1, key});
    std::vector<size_t> ancestors{foreign.size() - 1};
    for (const TreeNode& node : nodes().subspan(1)) {
        ancestors.resize(node.depth);
        foreign.push_back({ancestors.back(), key_of(node.name)});
        ancestors.push_back(foreign.size() - 1);
    }
    weigh_nodes(*other_, other_groups_, question_.shape, foreign);
    foreign.erase(foreign.begin(), foreign.end() - static_cast<ptrdiff_t>(nodes_.size()));
    return foreign;
}

void ComparedTree::keep_heaviest(size_t limit) {
    if (nodes_.size() <= limit) return;
    const auto rank = [&](size_t i) {
        return std::tuple(~(question_.shape.by_count ? nodes_[i].count : nodes_[i].bytes), nodes_[i].depth,
                          i);
    };
    std::vector<std::invoke_result_t<decltype(rank), size_t>> ranks;
    for (size_t i = 0; i < nodes_.size(); ++i) ranks.push_back(rank(i));
    std::ranges::nth_element(ranks, ranks.begin() + static_cast<ptrdiff_t>(limit));

    std::vector<TreeNode> kept;
    std::vector<size_t> ancestors;
    for (size_t i = 0; i < nodes_.size(); ++i) {
        const TreeNode& node = nodes_[i];
        if (node.depth > ancestors.size()) continue;
        ancestors.resize(node.depth);
        if (rank(i) < ranks[limit]) {
            ancestors.push_back(kept.size());
            kept.push_back(node);
            continue;
        }
        TreeNode::Pruned& pruned = kept[ancestors.back()].pruned;
        pruned = {pruned.children + 1, pruned.bytes + node.bytes, pruned.count + node.count};
    }
    nodes_ = std::move(kept);
}

}  // namespace memreel::query
