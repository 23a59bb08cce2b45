#include "query/tree/block_groups.hpp"

#include <absl/container/flat_hash_map.h>

#include "query/seek/rows.hpp"
#include "query/seek/site_totals.hpp"
#include "query/tree/size_class.hpp"

namespace memreel::query {
namespace {

class Grouper {
public:
    Grouper(const store::Trace& trace, SizeDetail sizes)
        : sizes_(sizes), groups_(sizes == SizeDetail::kNone ? trace.catalog().sites.size() : 0) {}

    void add(const Block& block) {
        BlockGroup& group = sizes_ == SizeDetail::kNone ? groups_[index_of(block.site)] : sized_group(block);
        group.site = block.site;
        group.bytes += block.bytes();
        group.count += block.count();
    }

    std::vector<BlockGroup> take() {
        std::erase_if(groups_, [](const BlockGroup& group) { return group.count == 0; });
        return std::move(groups_);
    }

private:
    BlockGroup& sized_group(const Block& block) {
        const uint64_t size =
            sizes_ == SizeDetail::kExact ? block.size : largest_in_size_class(size_class_of(block.size));
        const auto [position, added] = positions_.try_emplace({block.site, size}, groups_.size());
        return added ? groups_.emplace_back(BlockGroup{block.site, size}) : groups_[position->second];
    }

    SizeDetail sizes_;
    std::vector<BlockGroup> groups_;
    absl::flat_hash_map<std::pair<SiteId, uint64_t>, size_t> positions_;
};

std::vector<BlockGroup> from_totals(const store::Trace& trace, Step since, Step step, Measure measure,
                                    const HeapSelection& heaps) {
    const std::vector<SiteTotal> after = site_totals(trace, step);
    const std::vector<SiteTotal> before = since == 0 ? std::vector<SiteTotal>() : site_totals(trace, since);
    std::vector<BlockGroup> groups;
    for (size_t index = 0; index < after.size(); ++index) {
        const SiteTotal total = since == 0 ? after[index] : after[index] - before[index];
        const auto site = static_cast<SiteId>(index);
        const BlockGroup group = measure == Measure::kLive
                                     ? BlockGroup{site, 0, total.live_bytes, total.live_blocks}
                                     : BlockGroup{site, 0, total.allocated_bytes, total.allocations};
        if (group.count != 0 && heaps.contains(trace.catalog()[site].heap)) groups.push_back(group);
    }
    return groups;
}

}  // namespace

std::vector<BlockGroup> group_blocks(const store::Trace& trace, Step step, Measure measure,
                                     const BlockFilter& filter, SizeDetail sizes, const Progress& progress) {
    step = std::min(step, trace.steps());
    const Step until = std::min(step, filter.until);
    if (filter.since >= until) return {};
    const bool totals_suffice = sizes == SizeDetail::kNone && filter.addresses == kAllAddresses &&
                                (measure == Measure::kAllocated || (filter.since == 0 && until == step));
    if (totals_suffice) return from_totals(trace, filter.since, until, measure, filter.heaps);

    Grouper grouper(trace, sizes);
    if (measure == Measure::kLive) {
        const auto add = [&](std::span<const Block> blocks) {
            for (const Block& block : blocks) grouper.add(block);
        };
        for_each_live_block(trace, step, filter, add, progress);
    } else {
        const Catalog& catalog = trace.catalog();
        const auto add = [&](const Row& row, Step) {
            if (is_allocation(row.kind) && filter.heaps.contains(catalog[row.block.site].heap) &&
                touches(row.block, filter.addresses)) {
                grouper.add(row.block);
            }
        };
        for_each_row(trace, filter.since, until, add, progress);
    }
    return grouper.take();
}

}  // namespace memreel::query
