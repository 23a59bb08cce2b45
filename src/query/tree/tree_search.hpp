#pragma once

#include "query/tree/tree.hpp"
#include "query/tree/tree_labels.hpp"

namespace memreel::query {

// Stands for a node's name in a URL: short, and the same at every moment and in every trace.
enum class NodeKey : uint64_t {};
NodeKey key_of(std::string_view name);

// What lies below one node of a tree.
struct Subtree {
    std::vector<std::string> path;  // as TreeShape wants it; too short if the keys lead nowhere
    std::vector<BlockGroup> groups;
    std::vector<Label> labels;  // the node's label for each group, with its file and line
};

// These use the axes and frame rules of `shape`.
Subtree find_subtree(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
                     std::span<const NodeKey> keys);

// The groups on whose way from the root some name contains `text`, in any letter case. A function
// counts by its short name, as it is shown.
std::vector<BlockGroup> search_groups(const store::Trace& trace, std::span<const BlockGroup> groups,
                                      const TreeShape& shape, std::string_view text);

// A node of another trace's tree. The first is `Everything`, and parents come before children.
struct ForeignNode {
    size_t parent = 0;
    NodeKey key{};
    uint64_t bytes = 0;
    uint64_t count = 0;
};

// Adds to each node what the groups have in the same place.
void weigh_nodes(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
                 std::span<ForeignNode> nodes);

}  // namespace memreel::query
