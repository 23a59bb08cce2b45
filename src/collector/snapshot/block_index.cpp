#include "collector/snapshot/block_index.hpp"

#include <array>
#include <bit>

namespace memreel::collector {
namespace {

constexpr uint64_t kMinRegionGap = 32 << 20;

}  // namespace

BlockIndex::BlockIndex(std::span<const uint64_t> addresses, std::span<const uint64_t> sizes)
    : addresses_(addresses), sizes_(sizes) {
    if (addresses.empty()) return;
    bool nests = false;
    NodeId first = 0;
    Range region = extent_of(0);
    for (NodeId block = 1; block < addresses.size(); ++block) {
        const Range extent = extent_of(block);
        nests = nests || extent.begin < region.end;
        if (extent.begin > region.end && extent.begin - region.end >= kMinRegionGap)
            add_region(std::exchange(region, extent), std::exchange(first, block), block);
        region.end = std::max(region.end, extent.end);
    }
    add_region(region, first, static_cast<NodeId>(addresses.size()));
    extent_ = {ranges_.front().begin, ranges_.back().end};
    if (nests) find_containers();
}

void BlockIndex::add_region(Range range, NodeId first, NodeId end) {
    const int shift = std::min(static_cast<int>(std::bit_width(range.size() / (end - first))), 63);
    ranges_.push_back(range);
    tables_.push_back({entries_.size(), shift});
    NodeId block = first;
    for (uint64_t entry = 0; entry <= (range.size() >> shift) + 1; ++entry) {
        while (block < end && (addresses_[block] - range.begin) >> shift < entry) ++block;
        entries_.push_back(block);
    }
}

void BlockIndex::find_containers() {
    containers_.assign(addresses_.size(), kNone);
    for (NodeId block = 1; block < addresses_.size(); ++block) {
        NodeId outer = block - 1;
        while (outer != kNone && extent_of(outer).end <= addresses_[block]) outer = containers_[outer];
        containers_[block] = outer;
    }
}

void BlockIndex::find(std::span<const uint64_t> addresses, std::span<NodeId> blocks) const {
    std::array<const NodeId*, kMaxBatch> entries;
    for (size_t i = 0; i < addresses.size(); ++i) {
        const size_t region = region_of(addresses[i]);
        const Table& table = tables_[region];
        entries[i] = &entries_[table.first_entry + ((addresses[i] - ranges_[region].begin) >> table.shift)];
        __builtin_prefetch(entries[i]);
    }
    for (size_t i = 0; i < addresses.size(); ++i) {
        __builtin_prefetch(addresses_.data() + *entries[i]);
        __builtin_prefetch(sizes_.data() + *entries[i]);
    }
    for (size_t i = 0; i < addresses.size(); ++i) {
        const auto near = addresses_.subspan(entries[i][0], entries[i][1] - entries[i][0]);
        // A region begins with a block, so there is one at or before the address.
        auto block = static_cast<NodeId>(entries[i][0] +
                                         (std::ranges::upper_bound(near, addresses[i]) - near.begin()) - 1);
        while (block != kNone && extent_of(block).end <= addresses[i]) block = container_of(block);
        blocks[i] = block;
    }
}

NodeId BlockIndex::find(uint64_t address) const {
    NodeId block = kNone;
    if (may_contain(address)) find({&address, 1}, {&block, 1});
    return block;
}

}  // namespace memreel::collector
