#pragma once

#include "query/sites/frame_filter.hpp"
#include "query/tree/axes.hpp"

namespace memreel::query {

// Which part of a tree is wanted. By default, all.
struct TreeShape {
    std::vector<Axis> axes = {{AxisKind::kHeap}, {AxisKind::kStack}};
    FrameRules frames;
    bool by_count = false;  // order and prune by blocks, not bytes

    // The names that lead from `Everything` to the node that is to be the root.
    std::vector<std::string> path;
    size_t first_child = 0;  // of the root: with `most_children`, a page
    size_t most_children = SIZE_MAX;
    size_t depth = SIZE_MAX;  // levels below the root
    double least_share = 0;   // of the root, from 0 to 1
};

struct TreeNode {
    std::string name;
    size_t depth = 0;
    AxisKind axis{};  // unless it is `Everything`
    uint64_t bytes = 0;
    uint64_t count = 0;

    // A function may allocate from several source lines. This is the heaviest, and `lines` says how many
    // there are.
    std::string_view file;
    uint32_t line = 0;
    size_t lines = 0;

    size_t children = 0;  // those that are not pruned, and will be visited
    struct Pruned {
        size_t children = 0;
        uint64_t bytes = 0;
        uint64_t count = 0;
    } pruned;
};

// Visits each node before its children, and those largest first, then by name. The tree is never
// held whole: memory grows with the groups alone. A `path` that leads nowhere gives an empty root.
void walk_tree(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
               const std::function<void(const TreeNode&)>& visit, const Progress& progress = {});

// The same, but goes below a node only if `is_open` says so. It sees the node before its children are
// counted.
void walk_open_tree(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
                    const std::function<bool(const TreeNode&)>& is_open,
                    const std::function<void(const TreeNode&)>& visit, const Progress& progress = {});

}  // namespace memreel::query
