#include "query/tree/tree.hpp"

#include <algorithm>

#include "query/tree/tree_labels.hpp"

namespace memreel::query {
namespace {

constexpr uint64_t kLabelsPerReport = 1 << 16;

struct Entry {
    const BlockGroup* group = nullptr;
    TreeLabels::Position position;
    Label label;
};

// A node whose children are not yet known.
struct Branch {
    std::span<Entry> entries;
    Label label;
    size_t depth = 0;
    uint64_t bytes = 0;
    uint64_t count = 0;
    size_t lines = 0;
};

// Divides the groups from the top down: each node is a stretch of one array, sorted by next label.
class TreeWalk {
public:
    TreeWalk(const store::Trace& trace, const TreeShape& shape, const Progress& progress)
        : frames_(trace.frames()),
          shape_(shape),
          progress_(progress),
          labels_(trace, shape.axes, shape.frames) {}

    void run(std::span<const BlockGroup> groups, const std::function<void(const TreeNode&)>& visit) {
        for (const BlockGroup& group : groups) {
            if (labels_.in_focus(group)) entries_.push_back({&group});
        }
        std::vector<Branch> waiting{find_root()};
        const double least = shape_.least_share * static_cast<double>(weight(waiting.back()));
        while (!waiting.empty()) {
            const Branch branch = waiting.back();
            waiting.pop_back();
            TreeNode node = describe(branch);
            divide(branch);
            const size_t first = branch.depth == 0 ? shape_.first_child : 0;
            for (size_t i = children_.size(); i-- > 0;) {
                const Branch& child = children_[i];
                if (branch.depth < shape_.depth && i >= first && i - first < shape_.most_children &&
                    static_cast<double>(weight(child)) >= least) {
                    waiting.push_back(child);
                    ++node.children;
                } else {
                    node.pruned = {node.pruned.children + 1, node.pruned.bytes + child.bytes,
                                   node.pruned.count + child.count};
                }
            }
            visit(node);
        }
    }

private:
    uint64_t weight(const auto& sums) const { return shape_.by_count ? sums.count : sums.bytes; }

    Branch find_root() {
        Branch root = sum(entries_, 0);
        for (const std::string& name : shape_.path) {
            divide(root);
            const auto child = std::ranges::find_if(
                children_, [&](const Branch& branch) { return labels_.name(branch.label) == name; });
            root = child == children_.end() ? Branch{} : *child;
        }
        root.depth = 0;
        return root;
    }

    TreeNode describe(const Branch& branch) const {
        TreeNode node{.depth = branch.depth, .bytes = branch.bytes, .count = branch.count};
        if (branch.depth == 0) node.name = shape_.path.empty() ? "Everything" : shape_.path.back();
        if (branch.depth == 0 && (shape_.path.empty() || branch.entries.empty())) return node;
        node.name = labels_.name(branch.label);
        node.axis = shape_.axes[branch.label.axis].kind;
        node.file = frames_[branch.label.file];
        node.line = branch.label.line;
        node.lines = node.file.empty() ? 0 : branch.lines;
        return node;
    }

    // Leaves the result in `children_`.
    void divide(const Branch& branch) {
        constexpr Label kEnded{.axis = UINT32_MAX};
        const std::span<Entry> entries = branch.entries;
        for (Entry& entry : entries) {
            entry.label = labels_.next(*entry.group, entry.position).value_or(kEnded);
            if (++labelled_ % kLabelsPerReport == 0) {
                report_progress(progress_, static_cast<uint64_t>(entries.data() - entries_.data()),
                                entries_.size());
            }
        }
        if (!std::ranges::is_sorted(entries, {}, &Entry::label))
            std::ranges::sort(entries, {}, &Entry::label);

        children_.clear();
        for (auto first = entries.begin(); first != entries.end() && first->label != kEnded;) {
            const auto last = std::find_if(first, entries.end(), [&](const Entry& entry) {
                return entry.label.axis != first->label.axis || entry.label.name != first->label.name;
            });
            children_.push_back(sum({first, last}, branch.depth + 1));
            first = last;
        }
        std::ranges::sort(children_, [&](const Branch& a, const Branch& b) {
            if (weight(a) != weight(b)) return weight(a) > weight(b);
            return std::tie(labels_.name(a.label), a.label.axis) <
                   std::tie(labels_.name(b.label), b.label.axis);
        });
    }

    Branch sum(std::span<Entry> entries, size_t depth) const {
        Branch branch{.entries = entries, .depth = depth};
        uint64_t on_line = 0;
        uint64_t on_best_line = 0;
        for (size_t i = 0; i < entries.size(); ++i) {
            const BlockGroup& group = *entries[i].group;
            branch.bytes += group.bytes;
            branch.count += group.count;
            if (i == 0 || entries[i].label != entries[i - 1].label) {
                on_line = 0;
                ++branch.lines;
            }
            on_line += weight(group);
            if (i == 0 || on_line > on_best_line) {
                on_best_line = on_line;
                branch.label = entries[i].label;
            }
        }
        return branch;
    }

    const store::FrameConverter& frames_;
    const TreeShape& shape_;
    const Progress& progress_;
    TreeLabels labels_;
    std::vector<Entry> entries_;
    std::vector<Branch> children_;
    uint64_t labelled_ = 0;
};

}  // namespace

void walk_tree(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
               const std::function<void(const TreeNode&)>& visit, const Progress& progress) {
    TreeWalk(trace, shape, progress).run(groups, visit);
}

}  // namespace memreel::query
