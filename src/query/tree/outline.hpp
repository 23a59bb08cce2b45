// A tree as a table shows it: the children of the open nodes, ranked among all their siblings.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>
#include <vector>

#include "query/diff/baseline.hpp"

namespace memreel::query {

// Stands for the whole way from `Everything` to a node, so that an address can name many nodes and stay
// short. web/src/model/tree.ts has the same formula.
enum class NodeNumber : uint32_t {};
constexpr NodeNumber number_of_child(NodeNumber parent, NodeKey key) {
    return NodeNumber{static_cast<uint32_t>(index_of(parent) * 1'000'003 + index_of(key))};
}

struct OutlineQuestion {
    // Names go from A to Z, and figures from the largest. kSelf and kChange are in the tree's weight.
    enum class Order : uint8_t { kBytes, kCount, kSelf, kChange, kName };

    TreeQuestion tree;
    Order order = Order::kBytes;
    bool reversed = false;
    // Any other node is open if it has a good part of the whole, or all that its parent has.
    absl::flat_hash_set<NodeNumber> opened, closed;
    // For each node, how many more pages of its children are listed than the first few.
    absl::flat_hash_map<NodeNumber, size_t> pages;
};

struct OutlineRows {
    std::vector<TreeNode> nodes;  // as walk_tree() orders them; the children that are not listed are pruned
    std::vector<ForeignNode> counterparts;  // one for each node, or none without a baseline
};

// With a baseline it has the nodes of both traces, so that a function that is gone has a row too.
class Outline {
public:
    Outline(const store::Trace& trace, const OutlineQuestion& question,
            const std::optional<Baseline>& baseline, const Progress& progress = {});

    // The names on the way to the root.
    const std::vector<std::string>& path() const { return path_; }
    // Lists at most `most_children` of each node, and `most_rows` in all.
    OutlineRows rows(size_t most_children, size_t most_rows) const;

private:
    struct Figures {
        uint64_t bytes = 0;
        uint64_t count = 0;
    };
    struct Entry {
        TreeNode node;  // with the figures of the trace that is drawn
        NodeNumber number{};
        bool is_open = false;
        Figures other;
        Figures in_children;
        size_t child_count = 0;
        std::vector<size_t> children;  // if it is open
    };

    void add(const store::Trace& trace, const Tree& tree, bool is_drawn, const Progress& progress);
    void sort_children(Entry& entry, bool baseline_is_drawn) const;
    uint64_t weight(const auto& sums) const {
        return question_.tree.shape.by_count ? sums.count : sums.bytes;
    }

    OutlineQuestion question_;
    bool is_compared_;
    std::vector<std::string> path_;
    std::vector<Entry> entries_;  // the root first
    absl::flat_hash_map<std::pair<size_t, NodeKey>, size_t> by_parent_;
};

}  // namespace memreel::query
