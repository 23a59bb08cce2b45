#pragma once

#include "query/tree/tree.hpp"

namespace memreel::cli {

struct TreeStyle {
    bool by_count = false;
    double least_share = 0;
    bool fit_to_screen = false;  // raise `least_share` until the tree is short
    bool all_frames = false;     // no run of frames is abridged, and no name
    size_t depth = SIZE_MAX;
};

// Prints the nodes that walk_tree() gave, and returns the least share that it showed.
double print_tree(std::span<const query::TreeNode> nodes, const TreeStyle& style);

}  // namespace memreel::cli
