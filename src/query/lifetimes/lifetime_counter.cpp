#include "query/lifetimes/lifetime_counter.hpp"

namespace memreel::query {
namespace {

constexpr size_t kRecentRows = 8 * store::kMaxChunkRows;
constexpr size_t kBatchRows = 256;
constexpr unsigned kRareKinds = ~(1U << index_of(RowKind::kAllocate) | 1U << index_of(RowKind::kFree));

}  // namespace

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
    uint32_t& entry = entries_[index_of(site)].position;
    if (entry == 0) [[unlikely]] {
        result_.sites.push_back(site);
        result_.figures.by_site.emplace_back();
        entry = static_cast<uint32_t>(result_.sites.size());
    }
    return result_.figures.by_site[entry - 1];
}

[[gnu::always_inline]] inline void LifetimeCounter::count_allocation(const Block& block) {
    if (!rules_.counts(block)) return;
    const Tally tally{block.count(), block.bytes()};
    result_.figures.never_ended += tally;
    result_.figures.by_size[size_class_of(block.size)] += tally;
    figures_of(block.site).allocated += tally;
}

// Returns a lifetime in the same class, and on the same side of the threshold, as the true one.
Ticks LifetimeCounter::equivalent_lifetime(Step birth, Ticks death) {
    const size_t index = rules_.chunks.chunk_of(birth);
    const store::ChunkRef& chunk = trace_.chunks()[index];
    const Ticks least = death - std::min(death, chunk.last_time);
    const Ticks most = death - chunk.first_time;
    if (most <= rules_.longest_in_class[rules_.class_of(least)] &&
        (least <= rules_.threshold) == (most <= rules_.threshold))
        return most;
    return death - times_.time_of(index, birth);
}

[[gnu::always_inline]] inline void LifetimeCounter::count_end(const Block& block, Ticks time, bool lives_on) {
    if (block.placed < entered_since_ || entries_[index_of(block.site)].has_links)
        result_.links.push_back(
            {.from = block.placed, .from_site = block.site, .kind = ChainLink::Kind::kEnd});
    if (!rules_.counts(block)) return;
    const Tally tally{block.count(), block.bytes()};
    result_.figures.never_ended += {0 - tally.count, 0 - tally.bytes};
    if (lives_on) return;
    const Ticks lifetime = block.birth >= recent_since_ ? time - recent_times_[block.birth % kRecentRows]
                                                        : equivalent_lifetime(block.birth, time);
    result_.figures.by_lifetime[rules_.class_of(lifetime)] += tally;
    const uint64_t is_short = lifetime <= rules_.threshold ? 1 : 0;
    figures_of(block.site).short_lived += {is_short * tally.count, is_short * tally.bytes};
}

// Only the rows after a release tell whether the block is gone, or was moved or split.
void LifetimeCounter::settle_release() {
    if (released_) count_end(released_->block, released_->time, released_->lives_on);
    released_.reset();
}

void LifetimeCounter::add_link(const ChainLink& link) {
    result_.links.push_back(link);
    entries_[index_of(link.to_site)].has_links = true;
}

void LifetimeCounter::read_sequel(const Row& row) {
    const Block& block = row.block;
    if (!released_) return count_allocation(block);
    const Block& old = released_->block;
    ChainLink link{old.placed, block.placed, old.site, block.site, ChainLink::Kind::kMove};
    if (block.birth == old.birth) {
        released_->lives_on = true;
        add_link(link);
        if (rules_.counts(block)) result_.figures.never_ended.add(block);
        return;
    }
    count_allocation(block);
    if (row.kind == RowKind::kReallocate) {
        // Sampling keeps only some of a chain's reallocations, and no weight can make up for that. So only
        // blocks that were certain to be kept count.
        const bool counts = rules_.counts(block) && block.weight == 1 && old.weight == 1;
        link.kind = counts ? ChainLink::Kind::kCountedReallocation : ChainLink::Kind::kReallocation;
        add_link(link);
        if (counts) {
            figures_of(block.site) +=
                {.reallocations = 1,
                 .copied = old.address == block.address ? Tally{} : Tally{1, std::min(old.size, block.size)},
                 .largest_reallocation = block.size};
        }
    }
    settle_release();
}

void LifetimeCounter::read_rare(const Row& row) {
    if (is_sequel(row)) return read_sequel(row);
    settle_release();
    if (row.kind == RowKind::kRelease) released_ = {row.block, row.time};
}

// The kinds of rows come in no order that a processor could predict, so they are first sorted without a
// branch.
void LifetimeCounter::read_batch(std::span<const Row> rows) {
    std::array<const Row*, kBatchRows> allocations, frees, others;
    size_t allocation_count = 0, free_count = 0, other_count = 0;
    RowKind previous = RowKind::kRelease;
    for (const Row& row : rows) {
        allocations[allocation_count] = frees[free_count] = others[other_count] = &row;
        allocation_count += row.kind == RowKind::kAllocate ? 1 : 0;
        free_count += row.kind == RowKind::kFree ? 1 : 0;
        // The row after a rare one may have to settle a release.
        other_count += (kRareKinds >> index_of(row.kind) | kRareKinds >> index_of(previous)) & 1;
        previous = row.kind;
    }
    // A birth is often far back, so all are fetched before the first is needed.
    if (!recent_times_.empty()) {
        for (const Row* row : std::span(frees).first(free_count))
            __builtin_prefetch(&recent_times_[row->block.birth % kRecentRows]);
    }
    for (const Row* row : std::span(others).first(other_count)) read_rare(*row);
    for (const Row* row : std::span(allocations).first(allocation_count)) count_allocation(row->block);
    for (const Row* row : std::span(frees).first(free_count)) count_end(row->block, row->time, false);
}

void LifetimeCounter::enter(const store::ChunkRef& chunk, std::span<const Row> rows) {
    recent_times_.resize(std::min(kRecentRows, trace_.steps()));
    Step step = chunk.first_step;
    for (const Row& row : rows) recent_times_[step++ % kRecentRows] = row.time;
    entered_since_ = std::min(entered_since_, chunk.first_step);
    recent_since_ = std::max(entered_since_, step - std::min(step, kRecentRows));
}

void LifetimeCounter::read(std::span<const Row> rows) {
    for (size_t at = 0; at < rows.size(); at += kBatchRows)
        read_batch(rows.subspan(at, std::min(kBatchRows, rows.size() - at)));
}

PartialLifetimes LifetimeCounter::finish() {
    settle_release();
    for (const SiteId site : result_.sites) entries_[index_of(site)] = {};
    return std::exchange(result_, {});
}

}  // namespace memreel::query
