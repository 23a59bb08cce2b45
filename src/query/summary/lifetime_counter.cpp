#include "query/summary/lifetime_counter.hpp"

namespace memreel::query {

LifetimeRules::LifetimeRules(const store::Trace& trace, const HeapSelection& heaps,
                             const LifetimeOptions& options)
    : threshold(options.threshold),
      selection(options.selection),
      counted_sites(trace.catalog().sites.size(), options.sites.empty()),
      chunks(trace) {
    for (const SiteId site : options.sites) counted_sites.at(index_of(site)) = 1;
    for (size_t site = 0; site < counted_sites.size(); ++site) {
        if (!heaps.contains(trace.catalog().sites[site].heap)) counted_sites[site] = 0;
    }
    const auto limits = lifetime_class_limits(trace);
    std::ranges::transform(limits, longest_in_class.begin(), [](Ticks limit) { return limit - 1; });
    longest_in_class.back() = UINT64_MAX;
    for (size_t width = 1; width < least_class_by_width.size(); ++width) {
        least_class_by_width[width] =
            static_cast<uint8_t>(std::ranges::upper_bound(limits, Ticks{1} << (width - 1)) - limits.begin());
    }
}

LifetimeCounter::LifetimeCounter(const store::Trace& trace, const LifetimeRules& rules)
    : trace_(trace), rules_(rules), times_(trace), entries_(rules.counted_sites.size()) {}

inline SiteLifetimes& LifetimeCounter::figures_of(SiteId site) {
    uint32_t& entry = entries_[index_of(site)];
    if (entry == 0) [[unlikely]] {
        result_.sites.push_back(site);
        result_.figures.by_site.emplace_back();
        entry = static_cast<uint32_t>(result_.sites.size());
    }
    return result_.figures.by_site[entry - 1];
}

inline void LifetimeCounter::count_allocation(const Block& block) {
    if (!rules_.counts(block)) return;
    const Tally tally{block.count(), block.bytes()};
    result_.figures.never_ended += tally;
    result_.figures.by_size[size_class_of(block.size)] += tally;
    figures_of(block.site).allocated += tally;
}

// Returns a lifetime in the same class, and on the same side of the threshold, as the true one.
inline Ticks LifetimeCounter::equivalent_lifetime(Step birth, Ticks death) {
    if (const Row* row = row_at_hand(birth)) return death - row->time;
    const size_t index = rules_.chunks.chunk_of(birth);
    const store::ChunkRef& chunk = trace_.chunks()[index];
    const Ticks least = death - std::min(death, chunk.last_time);
    const Ticks most = death - chunk.first_time;
    if (most <= rules_.longest_in_class[rules_.class_of(least)] &&
        (least <= rules_.threshold) == (most <= rules_.threshold))
        return most;
    return death - times_.time_of(index, birth);
}

inline void LifetimeCounter::count_end(const Block& block, Ticks time, bool lives_on) {
    const Row* const placing = row_at_hand(block.placed);
    if (placing == nullptr || placing->kind != RowKind::kAllocate)
        result_.links.push_back(
            {.from = block.placed, .from_site = block.site, .kind = ChainLink::Kind::kEnd});
    if (!rules_.counts(block)) return;
    const Tally tally{block.count(), block.bytes()};
    result_.figures.never_ended += {0 - tally.count, 0 - tally.bytes};
    if (lives_on) return;
    const Ticks lifetime = equivalent_lifetime(block.birth, time);
    result_.figures.by_lifetime[rules_.class_of(lifetime)] += tally;
    if (lifetime <= rules_.threshold) figures_of(block.site).short_lived += tally;
}

// Only the rows after a release tell whether the block is gone, or was moved or split.
void LifetimeCounter::settle_release() {
    if (released_) count_end(released_->block, released_->time, released_->lives_on);
    released_.reset();
}

void LifetimeCounter::read_sequel(const Row& row) {
    const Block& block = row.block;
    if (!released_) return count_allocation(block);
    const Block& old = released_->block;
    ChainLink link{old.placed, block.placed, old.site, block.site, ChainLink::Kind::kMove};
    if (block.birth == old.birth) {
        released_->lives_on = true;
        result_.links.push_back(link);
        if (rules_.counts(block)) result_.figures.never_ended.add(block);
        return;
    }
    count_allocation(block);
    if (row.kind == RowKind::kReallocate) {
        // Sampling keeps only some of a chain's reallocations, and no weight can make up for that. So only
        // blocks that were certain to be kept count.
        const bool counts = rules_.counts(block) && block.weight == 1 && old.weight == 1;
        link.kind = counts ? ChainLink::Kind::kCountedReallocation : ChainLink::Kind::kReallocation;
        result_.links.push_back(link);
        if (counts) {
            figures_of(block.site) +=
                {.reallocations = 1,
                 .copied = old.address == block.address ? Tally{} : Tally{1, std::min(old.size, block.size)},
                 .largest_reallocation = block.size};
        }
    }
    settle_release();
}

void LifetimeCounter::read(std::span<const Row> rows, std::span<const Row> chunk, Step first_step) {
    chunk_ = chunk;
    first_step_ = first_step;
    for (const Row& row : rows) {
        if (is_sequel(row)) {
            read_sequel(row);
            continue;
        }
        if (released_) settle_release();
        if (row.kind == RowKind::kAllocate) {
            count_allocation(row.block);
        } else if (row.kind == RowKind::kFree) {
            count_end(row.block, row.time, false);
        } else if (row.kind == RowKind::kRelease) {
            released_ = {row.block, row.time};
        }
    }
    chunk_ = {};
}

PartialLifetimes LifetimeCounter::finish() {
    settle_release();
    for (const SiteId site : result_.sites) entries_[index_of(site)] = 0;
    return std::exchange(result_, {});
}

}  // namespace memreel::query
