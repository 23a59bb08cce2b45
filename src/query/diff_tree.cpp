#include <algorithm>

#include "query/diff.hpp"
#include "query/stable_names.hpp"

namespace memreel {
namespace {

class MergedTree {
public:
    void add(const DiffSide& side, const FrameRules& rules, Figure figure, uint64_t DiffNode::*sum) {
        const Catalog& catalog = side.trace.catalog();
        FrameFilter filter(side.trace, rules);
        StableNames names(side.trace);
        constexpr size_t kUnknown = SIZE_MAX;
        std::vector<size_t> node_of(catalog.stacks.size(), kUnknown);
        node_of[0] = 0;

        // The node of a call whose frame's caller has one.
        const auto descend = [&](FrameFilter::Call last) {
            size_t node = node_of[index_of(catalog[last.stack].caller)];
            for (FrameFilter::Call call{last.stack}; call.inlined <= last.inlined; ++call.inlined) {
                if (!filter.is_hidden(call))
                    node = child_of(node, names.of(catalog[call.stack].frame, filter.location(call)));
            }
            return node;
        };
        std::vector<StackId> callers;
        for (size_t site = 0; site < side.sites.size(); ++site) {
            const uint64_t amount = side.sites[site].*figure;
            const StackId stack = catalog.sites[site].stack;
            if (amount == 0 || !filter.in_focus(stack)) continue;
            const FrameFilter::Call last =
                rules.hide_wrappers ? filter.asker(stack) : filter.innermost(stack);
            for (StackId caller = catalog[last.stack].caller; node_of[index_of(caller)] == kUnknown;
                 caller = catalog[caller].caller) {
                callers.push_back(caller);
            }
            for (; !callers.empty(); callers.pop_back())
                node_of[index_of(callers.back())] = descend(filter.innermost(callers.back()));
            const size_t node = last.stack == StackId::kEmpty ? child_of(0, "(no stack)") : descend(last);
            nodes_[node].*sum += amount;
        }
    }

    std::vector<DiffNode> finish() && {
        for (size_t node = nodes_.size(); node-- > 1;) {
            nodes_[nodes_[node].parent].before += nodes_[node].before;
            nodes_[nodes_[node].parent].after += nodes_[node].after;
        }
        for (DiffNode& node : nodes_) {
            std::ranges::sort(node.children, {}, [&](size_t child) {
                return std::pair(~(nodes_[child].before + nodes_[child].after),
                                 std::string_view(nodes_[child].name));
            });
        }
        return std::move(nodes_);
    }

private:
    size_t child_of(size_t parent, const std::string& name) {
        const size_t name_id = name_ids_.try_emplace(name, name_ids_.size()).first->second;
        const auto [found, added] = children_.try_emplace({parent, name_id}, nodes_.size());
        if (added) {
            nodes_[parent].children.push_back(found->second);
            nodes_.push_back({name, parent});
        }
        return found->second;
    }

    std::vector<DiffNode> nodes_{DiffNode{"Everything"}};
    absl::flat_hash_map<std::string, size_t> name_ids_;
    absl::flat_hash_map<std::pair<size_t, size_t>, size_t> children_;
};

}  // namespace

std::vector<DiffNode> diff_tree(const DiffSide& before, const DiffSide& after, const FrameRules& rules,
                                Figure figure) {
    MergedTree tree;
    tree.add(before, rules, figure, &DiffNode::before);
    tree.add(after, rules, figure, &DiffNode::after);
    return std::move(tree).finish();
}

}  // namespace memreel
