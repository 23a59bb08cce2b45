#include "query/tree/block_groups.hpp"

#include <absl/container/flat_hash_map.h>

#include "query/seek/rows.hpp"
#include "query/seek/site_totals.hpp"
#include "query/tree/size_class.hpp"

namespace memreel::query {
namespace {

class Grouper {
public:
    Grouper(const store::Trace& trace, const Grouping& grouping)
        : grouping_(grouping), groups_(grouping.is_by_site() ? trace.catalog().sites.size() : 0) {}

    void add(const Block& block) {
        BlockGroup& group = grouping_.is_by_site() ? groups_[index_of(block.site)] : finer_group(block);
        group.site = block.site;
        group.bytes += block.bytes();
        group.count += block.count();
    }

    std::vector<BlockGroup> take() {
        std::erase_if(groups_, [](const BlockGroup& group) { return group.count == 0; });
        return std::move(groups_);
    }

private:
    BlockGroup& finer_group(const Block& block) {
        const uint64_t size = grouping_.size_of(block.size);
        const uint8_t age = grouping_.ages ? grouping_.ages->of(block) : 0;
        const auto [position, added] = positions_.try_emplace({block.site, size, age}, groups_.size());
        return added ? groups_.emplace_back(BlockGroup{.site = block.site, .size = size, .age = age})
                     : groups_[position->second];
    }

    const Grouping& grouping_;
    std::vector<BlockGroup> groups_;
    absl::flat_hash_map<std::tuple<SiteId, uint64_t, uint8_t>, size_t> positions_;
};

std::vector<BlockGroup> from_totals(const store::Trace& trace, Step since, Step step, Measure measure,
                                    const BlockSelection& selection) {
    const std::vector<SiteTotal> after = site_totals(trace, step);
    const std::vector<SiteTotal> before = since == 0 ? std::vector<SiteTotal>() : site_totals(trace, since);
    std::vector<BlockGroup> groups;
    for (size_t index = 0; index < after.size(); ++index) {
        const SiteTotal total = since == 0 ? after[index] : after[index] - before[index];
        const auto site = static_cast<SiteId>(index);
        const BlockGroup group = measure == Measure::kLive
                                     ? BlockGroup{site, 0, total.live_bytes, total.live_blocks}
                                     : BlockGroup{site, 0, total.allocated_bytes, total.allocations};
        if (group.count != 0 && selection.contains(site)) groups.push_back(group);
    }
    return groups;
}

}  // namespace

uint64_t Grouping::size_of(uint64_t block_size) const {
    if (sizes == SizeDetail::kNone) return 0;
    return sizes == SizeDetail::kExact ? block_size : largest_in_size_class(size_class_of(block_size));
}

std::vector<BlockGroup> group_blocks(const store::Trace& trace, Step step, Measure measure,
                                     const BlockSelection& selection, const Grouping& grouping,
                                     const Progress& progress) {
    BlockFilter filter = selection.filter();
    filter.since = std::max(filter.since, grouping.since);
    step = std::min(step, trace.steps());
    const Step until = std::min(step, filter.until);
    if (filter.since >= until) return {};
    const bool totals_suffice = grouping.is_by_site() && selection.goes_by_site() &&
                                (measure == Measure::kAllocated || (filter.since == 0 && until == step));
    if (totals_suffice) return from_totals(trace, filter.since, until, measure, selection);

    Grouper grouper(trace, grouping);
    if (measure == Measure::kLive) {
        const auto add = [&](std::span<const Block> blocks) {
            for (const Block& block : blocks) {
                if (selection.contains(block)) grouper.add(block);
            }
        };
        for_each_live_block(trace, step, filter, add, progress);
    } else {
        const auto add = [&](const Row& row, Step) {
            if (is_allocation(row.kind) && selection.contains(row.block)) grouper.add(row.block);
        };
        for_each_row(trace, filter.since, until, add, progress);
    }
    return grouper.take();
}

std::vector<BlockGroup> group_blocks(const store::Trace& trace, Step step, Measure measure,
                                     const BlockFilter& filter, SizeDetail sizes, const Progress& progress) {
    return group_blocks(trace, step, measure, BlockSelection(trace, filter), {sizes}, progress);
}

}  // namespace memreel::query
