#include "query/tree/outline.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "names/short_name.hpp"

namespace memreel::query {
namespace {

constexpr size_t kFirstChildren = 25;
constexpr size_t kChildrenPerPage = 200;
constexpr double kShareThatOpens = 0.3;

}  // namespace

Outline::Outline(const store::Trace& trace, const OutlineQuestion& question,
                 const std::optional<Baseline>& baseline, const Progress& progress)
    : question_(question), is_compared_(baseline.has_value()) {
    const bool baseline_is_drawn = baseline && baseline->is_drawn;
    const auto add_baseline = [&] {
        add(baseline->trace, baseline_tree_of(*baseline, trace, question.tree, progress), baseline_is_drawn,
            progress);
    };
    if (baseline_is_drawn) add_baseline();
    add(trace, tree_of(trace, question.tree, progress), !baseline_is_drawn, progress);
    if (baseline && !baseline_is_drawn) add_baseline();
    for (Entry& entry : entries_) sort_children(entry, baseline_is_drawn);
}

// The first trace that has a node decides whether it is open, and the second follows.
void Outline::add(const store::Trace& trace, const Tree& tree, bool is_drawn, const Progress& progress) {
    if (tree.shape.path.size() > path_.size()) path_ = tree.shape.path;
    struct Ancestor {
        size_t entry;
        Figures figures;  // in this trace
    };
    std::vector<Ancestor> ancestors;

    const auto find_or_add = [&](const TreeNode& node) -> size_t {
        const TreeNode blank{.name = node.name, .depth = node.depth, .axis = node.axis};
        if (node.depth == 0) {
            const std::vector<NodeKey>& keys = question_.tree.node;
            if (entries_.empty())
                entries_.push_back(
                    {blank, std::accumulate(keys.begin(), keys.end(), NodeNumber{}, number_of_child), true});
            // The trace that is drawn may lack the root, and then does not know its name.
            if (node.count != 0 && entries_[0].node.count == 0) entries_[0].node = blank;
            return 0;
        }
        const Ancestor& parent = ancestors.back();
        const NodeKey key = key_of(node.name);
        const auto [known, added] = by_parent_.try_emplace({parent.entry, key}, entries_.size());
        if (!added) return known->second;
        const NodeNumber number = number_of_child(entries_[parent.entry].number, key);
        const bool stands_out = node.count == parent.figures.count ||
                                static_cast<double>(weight(node)) >
                                    kShareThatOpens * static_cast<double>(weight(ancestors[0].figures));
        const bool is_open =
            question_.opened.contains(number) || (stands_out && !question_.closed.contains(number));
        entries_[parent.entry].children.push_back(entries_.size());
        entries_.push_back({blank, number, is_open});
        return known->second;
    };
    const auto enter = [&](const TreeNode& node) {
        ancestors.resize(node.depth);
        const size_t index = find_or_add(node);
        ancestors.push_back({index, {node.bytes, node.count}});
        if (is_drawn && node.depth != 0) {
            Figures& sum = entries_[ancestors[node.depth - 1].entry].in_children;
            sum = {sum.bytes + node.bytes, sum.count + node.count};
        }
        return entries_[index].is_open;
    };
    const auto visit = [&](const TreeNode& node) {
        Entry& entry = entries_[ancestors.back().entry];
        entry.child_count = std::max(entry.child_count, node.pruned.children);
        if (!is_drawn) {
            entry.other = {entry.other.bytes + node.bytes, entry.other.count + node.count};
            return;
        }
        entry.node.bytes += node.bytes;
        entry.node.count += node.count;
        entry.in_children = {entry.in_children.bytes + node.pruned.bytes,
                             entry.in_children.count + node.pruned.count};
    };
    walk_open_tree(trace, tree.groups, tree.shape, enter, visit, progress);
}

void Outline::sort_children(Entry& entry, bool baseline_is_drawn) const {
    using Order = OutlineQuestion::Order;
    __extension__ using Signed = __int128;
    const auto figure_of = [&](const Entry& child) -> Signed {
        const Signed difference = Signed{weight(child.node)} - weight(child.other);
        switch (question_.order) {
            case Order::kBytes: return child.node.bytes;
            case Order::kCount: return child.node.count;
            case Order::kSelf: return weight(child.node) - weight(child.in_children);
            case Order::kChange: return baseline_is_drawn ? -difference : difference;
            default: return 0;
        }
    };
    struct Ranked {
        Signed figure;
        std::string name;
        size_t index;
    };
    std::vector<Ranked> ranks;
    for (const size_t index : entry.children) {
        const TreeNode& node = entries_[index].node;
        ranks.push_back({figure_of(entries_[index]), {}, index});
        if (question_.order == Order::kName)
            ranks.back().name =
                absl::AsciiStrToLower(names_functions(node.axis) ? names::short_name(node.name) : node.name);
    }
    std::ranges::stable_sort(ranks, [](const Ranked& a, const Ranked& b) {
        return a.figure != b.figure ? a.figure > b.figure : a.name < b.name;
    });
    if (question_.reversed) std::ranges::reverse(ranks);
    std::ranges::transform(ranks, entry.children.begin(), &Ranked::index);
}

OutlineRows Outline::rows(size_t most_children, size_t most_rows) const {
    OutlineRows rows;
    std::vector<size_t> waiting{0};
    while (!waiting.empty()) {
        const Entry& entry = entries_[waiting.back()];
        waiting.pop_back();
        const auto pages = question_.pages.find(entry.number);
        const size_t wanted =
            kFirstChildren + (pages == question_.pages.end() ? 0 : pages->second) * kChildrenPerPage;

        TreeNode node = entry.node;
        node.pruned = {std::max(entry.child_count, entry.children.size()), entry.in_children.bytes,
                       entry.in_children.count};
        const size_t first_listed = waiting.size();
        for (size_t rank = 0; rank < entry.children.size(); ++rank) {
            const Entry& child = entries_[entry.children[rank]];
            // What the user has opened stays in sight, whatever its rank.
            const bool listed =
                rank < std::min(wanted, most_children) || question_.opened.contains(child.number);
            if (!listed || rows.nodes.size() + 1 + waiting.size() >= most_rows) continue;
            waiting.push_back(entry.children[rank]);
            ++node.children;
            node.pruned = {node.pruned.children - 1, node.pruned.bytes - child.node.bytes,
                           node.pruned.count - child.node.count};
        }
        std::reverse(waiting.begin() + static_cast<ptrdiff_t>(first_listed), waiting.end());
        rows.nodes.push_back(std::move(node));
        if (is_compared_)
            rows.counterparts.push_back({.bytes = entry.other.bytes, .count = entry.other.count});
    }
    return rows;
}

}  // namespace memreel::query
