#pragma once

#include <vector>

#include "model/catalog.hpp"

namespace memreel {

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
    }

    uint32_t depth(StackId stack) const { return at(stack).depth; }

    // The stack of the outermost `frames` frames.
    StackId outer_part(StackId stack, uint32_t frames) const {
        while (at(stack).depth > frames)
            stack = at(stack).jump_depth >= frames ? at(stack).jump : at(stack).caller;
        return stack;
    }

private:
    struct Node {
        StackId caller{};
        StackId jump{};
        uint32_t depth = 0;
        uint32_t jump_depth = 0;
    };

    const Node& at(StackId stack) const { return nodes_[index_of(stack)]; }

    std::vector<Node> nodes_;
};

}  // namespace memreel
