#pragma once

#include <utility>
#include <vector>

#include "model/catalog.hpp"

namespace memreel::query {

// Finds the outer part of any stack in logarithmic time, so that stacks can be read from the outside
// without a copy of each. Every node has one skew-binary jump pointer (Myers, 1983).
class StackAncestry {
public:
    explicit StackAncestry(const Catalog& catalog) : nodes_(catalog.stacks.size()) {
        for (size_t index = 1; index < nodes_.size(); ++index) {
            const StackId caller = catalog.stacks[index].caller;
            const Node& parent = at(caller);
            const Node& jump = at(parent.jump);
            const bool equal_jumps = parent.depth - jump.depth == jump.depth - jump.jump_depth;
            nodes_[index] = {caller, equal_jumps ? jump.jump : caller, parent.depth + 1,
                             equal_jumps ? jump.jump_depth : parent.depth};
        }
        number_in_preorder();
    }

    uint32_t depth(StackId stack) const { return at(stack).depth; }

    // The stacks that go on from `stack` have the places just after its own.
    uint32_t place_in_preorder(StackId stack) const { return places_[index_of(stack)]; }

    // The stack of the outermost `frames` frames. Neighbours in a tree mostly share it, so the last
    // answer for that depth is tried first.
    StackId outer_part(StackId stack, uint32_t frames) {
        if (frames >= last_answers_.size()) last_answers_.resize(size_t{frames} + 1);
        Answer& last = last_answers_[frames];
        if (places_[index_of(stack)] - last.place < last.size) return last.stack;
        while (at(stack).depth > frames) {
            stack = at(stack).jump_depth >= frames ? at(stack).jump : at(stack).caller;
        }
        if (at(stack).depth == frames) last = {stack, places_[index_of(stack)], sizes_[index_of(stack)]};
        return stack;
    }

private:
    struct Node {
        StackId caller{};
        StackId jump{};
        uint32_t depth = 0;
        uint32_t jump_depth = 0;
    };

    struct Answer {
        StackId stack{};
        uint32_t place = 0;
        uint32_t size = 0;
    };

    const Node& at(StackId stack) const { return nodes_[index_of(stack)]; }

    // Gives a stack's descendants the places that follow its own. Two plain loops do, since a caller always
    // has a lower id than its callees.
    void number_in_preorder() {
        sizes_.assign(nodes_.size(), 1);
        places_.resize(nodes_.size());
        for (size_t index = nodes_.size(); index-- > 1;) {
            uint32_t& of_caller = sizes_[index_of(nodes_[index].caller)];
            places_[index] = std::exchange(of_caller, of_caller + sizes_[index]);
        }
        for (size_t index = 1; index < nodes_.size(); ++index)
            places_[index] += places_[index_of(nodes_[index].caller)];
    }

    std::vector<Node> nodes_;
    std::vector<uint32_t> places_;
    std::vector<uint32_t> sizes_;
    std::vector<Answer> last_answers_;
};

}  // namespace memreel::query
