#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "query/graph/owner_tree.hpp"
#include "query/graph/typed_snapshot.hpp"

namespace memreel::query {

// What blocks must have in common to share a line: their type, or without one the place that allocated them.
struct BlockKind {
    TextId name{};
    bool is_type = false;

    bool operator==(const BlockKind&) const = default;
    template <class Hash>
    friend Hash AbslHashValue(Hash hash, const BlockKind& kind) {  // NOLINT(readability-identifier-naming)
        return Hash::combine(std::move(hash), kind.name, kind.is_type);
    }
};

// A first version of a Holder, made before it is known who else points to its blocks.
struct HolderDraft {
    uint32_t parent = 0;
    uint32_t top = 0;   // its ancestor on the first level
    uint32_t root = 0;  // from which its first block was reached
    uint32_t depth = 0;
    TextId member{};
    BlockKind kind;
    bool is_root = false;
    bool is_shared = false;  // its blocks are dominated by something above their owners
    bool is_container = false;
    uint64_t bytes = 0;
    uint64_t count = 0;
    uint64_t objects = 0;
    // The site that has the majority of the bytes, if one has, and its lead over all others together.
    SiteId site{};
    uint64_t site_lead = 0;
};

// Sorts the reachable blocks into drafts. A block goes below its dominator, under the name of the member that
// owns it. It joins its owner if both are parts of one container, and an ancestor of its own kind if there is
// one. That last rule folds lists, trees and all else that is recursive.
struct HolderDrafts {
    static constexpr uint32_t kNone = UINT32_MAX;
    // Deeper blocks count towards their owners.
    static constexpr uint32_t kMaxDepth = 32;

    HolderDrafts(TypedSnapshot& snapshot, const OwnerTree& owners, const std::vector<NodeId>& dominators);

    std::vector<HolderDraft> drafts;  // each after its parent; the first is above the roots
    std::vector<uint32_t> draft_of_node;
    // How many pointers lead to a draft (first) from another (second). Kept only for shared drafts, and
    // between siblings of one kind.
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t> references;
};

}  // namespace memreel::query
