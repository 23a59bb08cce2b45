#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "query/graph/owner_tree.hpp"
#include "query/graph/typed_snapshot.hpp"

namespace memreel::query {

enum class HolderKind : uint8_t {
    kEverything,
    kRoot,
    kBlocks,
    kShared,  // blocks that several roots or members reach, so that freeing any one of those frees none
};

// Blocks that are held in the same way, such as all nodes of a list or the `name` of each of them.
struct Holder {
    HolderKind kind{};
    std::optional<RootKind> root_kind;
    std::string label;  // the root, the member or `shared by a, b`; empty for the elements of a container
    std::string type;   // empty if unknown
    std::string site_name;
    std::optional<SiteId> site;  // of most of its own bytes
    bool is_container = false;
    std::vector<std::string> referrers;  // of shared blocks, those with most pointers first
    std::string identity;                // tells it from its siblings, and is the same in another run

    uint64_t own_bytes = 0;
    uint64_t own_count = 0;
    uint64_t objects = 0;  // own blocks that are objects or a container's nodes, not tables or counts
    uint64_t bytes = 0;    // with all that it holds
    uint64_t count = 0;
    // The same in the snapshot that this one is compared with.
    uint64_t earlier_own_bytes = 0;
    uint64_t earlier_own_count = 0;
    uint64_t earlier_bytes = 0;
    uint64_t earlier_count = 0;

    std::vector<Holder> children;
    uint32_t id = 0;  // as in HolderTree::holder_of_node

    int64_t delta_bytes() const { return static_cast<int64_t>(bytes - earlier_bytes); }
    int64_t delta_count() const { return static_cast<int64_t>(count - earlier_count); }
    // A root's name alone; else the label and the type, or the label and the site.
    std::string name() const;
};

// The dominator tree, folded so that a person can read it. Only the own sums are filled in.
struct HolderTree {
    static constexpr uint32_t kLost = UINT32_MAX;

    Holder top;
    std::vector<uint32_t> holder_of_node;
};

// `use_owners` is called while the snapshot still has its offsets and classes, and as the dominators are
// being found. Those columns and the addresses are dropped, to stay within 100 bytes a block.
HolderTree fold_holders(TypedSnapshot& snapshot, const std::function<void(const OwnerTree&)>& use_owners);

// Fills in the sums, drops what is empty, merges each root with its only block, and puts the largest first,
// or the one that grew most.
void finish_holders(Holder& top);

}  // namespace memreel::query
