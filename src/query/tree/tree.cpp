#include "query/tree/tree.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "query/tree/tree_labels.hpp"

namespace memreel::query {
namespace {

constexpr uint64_t kLabelsPerReport = 1 << 16;

// Groups that have come the same way from the root. Off an axis of frames it is a single group.
struct Bundle {
    const BlockGroup* group = nullptr;  // if it is single
    size_t first = 0, end = 0;          // otherwise its stretch of TreeWalk::members_
    TreeLabels::Position position;
    Label label;
    uint64_t bytes = 0;
    uint64_t count = 0;
};

// A group on an axis of frames.
struct BundleMember {
    const BlockGroup* group = nullptr;
    FrameFilter::Call inner;
    uint32_t axis = 0;
    uint64_t order = 0;
    // Of all members up to and including this one, so that any stretch is summed by one subtraction.
    uint64_t bytes_so_far = 0;
    uint64_t count_so_far = 0;
};

// A node whose children are not yet known.
struct Branch {
    std::vector<Bundle> bundles;
    Label label;
    size_t depth = 0;
    uint64_t bytes = 0;
    uint64_t count = 0;
    size_t lines = 0;
};

// Divides the groups from the top down. At each node, every bundle gets its next label, and the bundles with
// one name make a child.
//
// Moving each group by itself would cost groups times depth, which is billions of steps for a deep recursion.
// So the groups that enter an axis of frames are sorted in the preorder of their stacks. Those that share
// their next call are then always one stretch, which moves as a whole and is split by binary search:
//
//   members   main   main>a   main>a>x   main>a>y   main>b
//   level 1   [--------------------- main ---------------]
//   level 2   ended  [------------ a ------------]  [ b  ]
//   level 3          ended    [   x    ] [   y   ]  ended
//
// On the axis of callers, only the groups of one stack share a bundle.
// A group whose stack has ended leaves its bundle and goes on alone, with the next axis.
class TreeWalk {
public:
    TreeWalk(const store::Trace& trace, const TreeShape& shape, const Progress& progress)
        : frames_(trace.frames()),
          shape_(shape),
          progress_(progress),
          labels_(trace, shape.axes, shape.frames) {}

    void run(std::span<const BlockGroup> groups, const std::function<bool(const TreeNode&)>& is_open,
             const std::function<void(const TreeNode&)>& visit) {
        std::vector<Branch> waiting;
        waiting.push_back(find_root(groups));
        total_count_ = waiting.back().count;
        const double least = shape_.least_share * static_cast<double>(weight(waiting.back()));
        while (!waiting.empty()) {
            Branch branch = std::move(waiting.back());
            waiting.pop_back();
            TreeNode node = describe(branch);
            const bool open = is_open(node) && branch.depth < shape_.depth;
            divide(branch);
            finished_count_ += branch.count;
            const size_t first = branch.depth == 0 ? shape_.first_child : 0;
            for (size_t i = children_.size(); i-- > 0;) {
                Branch& child = children_[i].branch;
                if (open && i >= first && i - first < shape_.most_children &&
                    static_cast<double>(weight(child)) >= least) {
                    finished_count_ -= child.count;
                    waiting.push_back(i == 0 ? take_last(children_[i]) : take(children_[i]));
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
    // Its bundles are copied out of `labelled_` only if it is not pruned.
    struct Child {
        Branch branch;
        std::span<const Bundle> bundles;
    };

    static Bundle single(const BlockGroup& group, uint32_t axis) {
        return {.group = &group, .position = {.axis = axis}, .bytes = group.bytes, .count = group.count};
    }

    static Branch take(Child& child) {
        child.branch.bundles.assign(child.bundles.begin(), child.bundles.end());
        return std::move(child.branch);
    }

    // The last child to be taken is the heaviest. It gets the list itself, which saves a copy at each level.
    Branch take_last(Child& child) {
        const auto first = child.bundles.data() - labelled_.data();
        labelled_.resize(static_cast<size_t>(first) + child.bundles.size());
        labelled_.erase(labelled_.begin(), labelled_.begin() + first);
        child.branch.bundles = std::exchange(labelled_, {});
        return std::move(child.branch);
    }

    uint64_t weight(const auto& sums) const { return shape_.by_count ? sums.count : sums.bytes; }

    Branch find_root(std::span<const BlockGroup> groups) {
        std::vector<Bundle> bundles;
        bundles.reserve(groups.size());
        for (const BlockGroup& group : groups) {
            if (labels_.in_focus(group)) bundles.push_back(single(group, 0));
        }
        Branch root = sum(bundles, 0);
        root.bundles = std::move(bundles);
        for (const std::string& name : shape_.path) {
            divide(root);
            const auto child = std::ranges::find_if(
                children_, [&](const Child& each) { return labels_.name(each.branch.label) == name; });
            root = child == children_.end() ? Branch{} : take(*child);
        }
        root.depth = 0;
        return root;
    }

    TreeNode describe(const Branch& branch) const {
        TreeNode node{.depth = branch.depth, .bytes = branch.bytes, .count = branch.count};
        if (branch.depth == 0) node.name = shape_.path.empty() ? "Everything" : shape_.path.back();
        if (branch.depth == 0 && (shape_.path.empty() || branch.bundles.empty())) return node;
        node.name = labels_.name(branch.label);
        node.axis = shape_.axes[branch.label.axis].kind;
        node.file = frames_[branch.label.file];
        node.line = branch.label.line;
        node.lines = node.file.empty() ? 0 : branch.lines;
        return node;
    }

    // Uses up the branch's bundles, and leaves the result in `children_`.
    void divide(Branch& branch) {
        labelled_ = std::move(branch.bundles);
        std::vector<Bundle> pending;
        size_t first_new = members_.size();
        size_t kept = 0;
        for (size_t index = 0; index < labelled_.size(); ++index) {
            Bundle& bundle = labelled_[index];
            if (!advance_in_place(bundle)) {
                bundle.group != nullptr ? add_member(bundle) : pending.push_back(bundle);
            } else if (kept++ != index) {
                labelled_[kept - 1] = bundle;
            }
            count_step();
        }
        labelled_.resize(kept);
        for (bundle_members(first_new, pending); !pending.empty(); bundle_members(first_new, pending)) {
            first_new = members_.size();
            while (!pending.empty()) {
                Bundle bundle = pending.back();
                pending.pop_back();
                if (bundle.group == nullptr) {
                    advance_stretch(bundle, pending);
                } else {
                    advance_in_place(bundle) ? labelled_.push_back(bundle) : add_member(bundle);
                }
                count_step();
            }
        }

        sort_by_label(labelled_);
        children_.clear();
        for (auto first = labelled_.begin(); first != labelled_.end();) {
            const auto last = std::find_if(first, labelled_.end(), [&](const Bundle& bundle) {
                return bundle.label.axis != first->label.axis || bundle.label.name != first->label.name;
            });
            children_.push_back({sum({first, last}, branch.depth + 1), {first, last}});
            first = last;
        }
        std::ranges::sort(children_, [&](const Child& one, const Child& other) {
            const Branch& a = one.branch;
            const Branch& b = other.branch;
            if (weight(a) != weight(b)) return weight(a) > weight(b);
            return std::tie(labels_.name(a.label), a.label.axis) <
                   std::tie(labels_.name(b.label), b.label.axis);
        });
    }

    void count_step() {
        if (++steps_ % kLabelsPerReport == 0) report_progress(progress_, finished_count_, total_count_);
    }

    // In a recursion nearly all bundles have one label, so those are set aside before the others are sorted.
    static void sort_by_label(std::span<Bundle> bundles) {
        if (std::ranges::is_sorted(bundles, {}, &Bundle::label)) return;
        const Label usual = bundles[bundles.size() / 2].label;
        const auto rest =
            std::ranges::partition(bundles, [&](const Bundle& bundle) { return bundle.label < usual; });
        const auto above =
            std::ranges::partition(rest, [&](const Bundle& bundle) { return bundle.label == usual; });
        std::ranges::sort(bundles.begin(), rest.begin(), {}, &Bundle::label);
        std::ranges::sort(above, {}, &Bundle::label);
    }

    // The quick way for most steps: a single group is never split, and neither is a stretch on the axis of
    // callers after its first call. False if the bundle does not simply get its next label.
    bool advance_in_place(Bundle& bundle) {
        std::optional<Label> label;
        if (bundle.group != nullptr) {
            label = labels_.next_before_frames(*bundle.group, bundle.position);
        } else if (shape_.axes[bundle.position.axis].kind == AxisKind::kCallers) {
            TreeLabels::Position position = bundle.position;
            if (labels_.step(position)) label = labels_.label_at(position);
            if (label) bundle.position = position;
        }
        if (label) bundle.label = *label;
        return label.has_value();
    }

    // For a single group that got no label: it stands before an axis of frames, unless it has no axis left.
    void add_member(Bundle& bundle) {
        if (labels_.has_ended(bundle.position)) return;
        bundle.position.inner = labels_.inner_end(*bundle.group);
        members_.push_back(
            {bundle.group, bundle.position.inner, bundle.position.axis, labels_.order_of(bundle.position)});
    }

    // Makes one bundle for each axis that the members from `first` on have entered.
    void bundle_members(size_t first, std::vector<Bundle>& pending) {
        std::ranges::sort(std::span(members_).subspan(first), {},
                          [](const BundleMember& member) { return std::pair(member.axis, member.order); });
        for (size_t index = first; index < members_.size(); ++index) {
            BundleMember& member = members_[index];
            member.bytes_so_far = members_[index - 1].bytes_so_far + member.group->bytes;
            member.count_so_far = members_[index - 1].count_so_far + member.group->count;
            if (index == first || member.axis != members_[index - 1].axis)
                pending.push_back({.first = index, .position = {.axis = member.axis}});
            pending.back().end = index + 1;
        }
    }

    // Moves the members that go the way of the first by one call. The others go back to `pending`.
    void advance_stretch(Bundle bundle, std::vector<Bundle>& pending) {
        const TreeLabels::Position before = bundle.position;
        const auto next_position = [&](const BundleMember& member) {
            TreeLabels::Position position = before;
            position.inner = member.inner;
            return labels_.step(position) ? std::optional(position) : std::nullopt;
        };
        const std::optional<TreeLabels::Position> next = next_position(members_[bundle.first]);
        const auto goes_along = [&](const BundleMember& member) {
            const std::optional<TreeLabels::Position> other = next_position(member);
            return other && next ? other->call == next->call : !other && !next;
        };
        if (bundle.end - bundle.first > 1 && !goes_along(members_[bundle.end - 1])) {
            const auto stretch = std::span(members_).subspan(bundle.first, bundle.end - bundle.first);
            const size_t split =
                bundle.first +
                static_cast<size_t>(std::ranges::partition_point(stretch, goes_along) - stretch.begin());
            pending.push_back({.first = split, .end = std::exchange(bundle.end, split), .position = before});
        }

        if (!next) {
            if (before.axis + 1 == shape_.axes.size()) return;
            for (size_t index = bundle.first; index < bundle.end; ++index)
                pending.push_back(single(*members_[index].group, before.axis + 1));
            return;
        }
        bundle.position = *next;
        if (const std::optional<Label> label = labels_.label_at(*next)) {
            bundle.label = *label;
            bundle.bytes = members_[bundle.end - 1].bytes_so_far - members_[bundle.first - 1].bytes_so_far;
            bundle.count = members_[bundle.end - 1].count_so_far - members_[bundle.first - 1].count_so_far;
            labelled_.push_back(bundle);
        } else {
            pending.push_back(bundle);
        }
    }

    // The bundles are sorted by label, so those of one source line are neighbours. The heaviest line names
    // the node.
    Branch sum(std::span<const Bundle> bundles, size_t depth) const {
        Branch branch{.depth = depth};
        uint64_t on_line = 0;
        uint64_t on_best_line = 0;
        for (size_t i = 0; i < bundles.size(); ++i) {
            branch.bytes += bundles[i].bytes;
            branch.count += bundles[i].count;
            if (i == 0 || bundles[i].label != bundles[i - 1].label) {
                on_line = 0;
                ++branch.lines;
            }
            on_line += weight(bundles[i]);
            if (i == 0 || on_line > on_best_line) {
                on_best_line = on_line;
                branch.label = bundles[i].label;
            }
        }
        return branch;
    }

    const store::FrameConverter& frames_;
    const TreeShape& shape_;
    const Progress& progress_;
    TreeLabels labels_;
    std::vector<BundleMember> members_{1};  // the first is a zero for the running sums
    std::vector<Bundle> labelled_;
    std::vector<Child> children_;
    uint64_t steps_ = 0;
    uint64_t total_count_ = 0;
    uint64_t finished_count_ = 0;  // of the blocks that are in no waiting branch
};

}  // namespace

void walk_tree(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
               const std::function<void(const TreeNode&)>& visit, const Progress& progress) {
    walk_open_tree(
        trace, groups, shape, [](const TreeNode&) { return true; }, visit, progress);
}

void walk_open_tree(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
                    const std::function<bool(const TreeNode&)>& is_open,
                    const std::function<void(const TreeNode&)>& visit, const Progress& progress) {
    TreeWalk(trace, shape, progress).run(groups, is_open, visit);
}

}  // namespace memreel::query
