#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/range_map.hpp"
#include "model/snapshot.hpp"

namespace memreel::collector {

// Finds the block that an address lies in, with about two cache misses however many blocks there are.
//
// The blocks are cut into regions wherever a large gap lies between two. Each region has a table with about
// one entry for each of its blocks, which takes an address to the few blocks near it.
//
// A block of a custom heap may lie in another block, its container.
class BlockIndex {
public:
    static constexpr NodeId kNone = UINT32_MAX;

    // Borrows the columns. They are in address order, with a container before its first block.
    BlockIndex(std::span<const uint64_t> addresses, std::span<const uint64_t> sizes);

    // The ranges that hold all blocks, in address order.
    const std::vector<Range>& regions() const { return ranges_; }
    // False for most words that are no pointers to a block.
    bool may_contain(uint64_t address) const {
        return address - extent_.begin < extent_.size() && ranges_[region_of(address)].begin <= address;
    }

    // For each address, which must be one that may be contained, the innermost block or kNone. A batch lets
    // the cache misses overlap.
    static constexpr size_t kMaxBatch = 64;
    void find(std::span<const uint64_t> addresses, std::span<NodeId> blocks) const;
    NodeId find(uint64_t address) const;

    bool has_containers() const { return !containers_.empty(); }
    NodeId container_of(NodeId block) const { return containers_.empty() ? kNone : containers_[block]; }
    bool is_container(NodeId block) const {
        return !containers_.empty() && block + 1 < containers_.size() && containers_[block + 1] == block;
    }
    // A pointer to an empty block counts as one into it.
    Range extent_of(NodeId block) const {
        return Range::sized(addresses_[block], std::max<uint64_t>(sizes_[block], 1));
    }
    // The first block that begins at `address` or later.
    NodeId first_from(uint64_t address) const {
        return static_cast<NodeId>(std::ranges::lower_bound(addresses_, address) - addresses_.begin());
    }

private:
    struct Table {
        size_t first_entry;
        int shift;  // each entry stands for 2^shift addresses
    };

    size_t region_of(uint64_t address) const {
        return std::ranges::upper_bound(ranges_, address, {}, &Range::end) - ranges_.begin();
    }
    void add_region(Range range, NodeId first, NodeId end);
    void find_containers();

    std::span<const uint64_t> addresses_;
    std::span<const uint64_t> sizes_;
    Range extent_;
    std::vector<Range> ranges_;
    std::vector<Table> tables_;
    std::vector<NodeId> entries_;     // the first block that begins at the entry's addresses or later
    std::vector<NodeId> containers_;  // empty if no block lies in another
};

}  // namespace memreel::collector
