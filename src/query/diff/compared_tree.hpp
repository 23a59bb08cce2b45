#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "query/diff/baseline.hpp"

namespace memreel::query {

// The nodes of a tree for drawing, and beside each what a baseline has in the same place.
class ComparedTree {
public:
    ComparedTree(const store::Trace& trace, const TreeQuestion& question,
                 const std::optional<Baseline>& baseline, const Progress& progress = {});

    // The names on the way to the root.
    const std::vector<std::string>& path() const { return path_; }
    // As walk_tree() orders them.
    std::span<const TreeNode> nodes() const { return nodes_; }
    // One for each node, or none without a baseline.
    std::vector<ForeignNode> counterparts() const;

    // Prunes all but the `limit` heaviest nodes. No child outweighs its parent, so they are still a tree.
    void keep_heaviest(size_t limit);

private:
    TreeQuestion question_;
    std::vector<std::string> path_;
    std::vector<TreeNode> nodes_;
    const store::Trace* other_ = nullptr;
    std::vector<BlockGroup> other_groups_;
};

}  // namespace memreel::query
