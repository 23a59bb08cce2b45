#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/graph/snapshot_choice.hpp"
#include "query/tree/tree_search.hpp"

namespace memreel::query {

// Which blocks a tree is of, and how it divides them.
struct TreeQuestion {
    std::string heap;
    Measure measure = Measure::kLive;
    std::optional<std::string> at;
    std::optional<std::string> since, until;  // only blocks that were allocated between these
    Range addresses = kAllAddresses;          // only blocks that overlap these
    std::string search;         // only blocks with this text in a name on their way from the root
    std::vector<NodeKey> node;  // the way to the node that is to be the root
    TreeShape shape;
    BlockCriteria criteria;

    // `at`, or its default.
    std::string time() const { return at.value_or(measure == Measure::kAllocated ? "end" : "peak"); }
};

// The blocks of a tree. Its nodes may be far more than fit in memory, so they are made by walk_tree().
struct Tree {
    Moment at;
    std::optional<Moment> since, until;
    std::vector<BlockGroup> groups;
    TreeShape shape;                         // the question's, with the names on the way to its node
    std::optional<ChosenSnapshot> snapshot;  // if an axis needs one; `at` is then its moment
};

Tree tree_of(const store::Trace& trace, const TreeQuestion& question, const Progress& progress = {});

// All that walk_tree() visits, in its order.
std::vector<TreeNode> nodes_of(const store::Trace& trace, const Tree& tree, const Progress& progress = {});

// Whether the blocks are of several heaps, of which one may be carved from another.
bool spans_heaps(const store::Trace& trace, const Tree& tree);

// The sites that have blocks in the question's node at any time. An axis of sizes does not divide a site.
std::vector<SiteId> sites_of_node(const store::Trace& trace, const TreeQuestion& question,
                                  const Progress& progress = {});

struct NodeDetails {
    struct Line {
        store::NameId file{};
        uint32_t line = 0;
        uint64_t bytes = 0;
        uint64_t count = 0;
    };

    std::optional<std::string> name;  // missing if the tree never has such a node
    uint64_t bytes = 0;
    uint64_t count = 0;
    std::vector<Line>
        lines;  // of the node's function, through which its blocks were allocated; heaviest first
    std::optional<StackId> heaviest_stack;
};

NodeDetails details_of_node(const store::Trace& trace, const TreeQuestion& question,
                            const Progress& progress = {});

}  // namespace memreel::query
