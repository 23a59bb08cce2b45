#include "query/seek/stay_scan.hpp"

#include <algorithm>
#include <utility>

#include "query/seek/chunk_filter.hpp"
#include "query/seek/cursor.hpp"

namespace memreel::query {

StayScan::StayScan(const store::Trace& trace, StayFilter filter, Progress progress)
    : trace_(trace), filter_(std::move(filter)), progress_(std::move(progress)) {
    const Step end = end_of(trace).step;
    const Step since = filter_.blocks.since;
    const Step until = filter_.blocks.until = std::min(filter_.blocks.until, end);
    if (since >= until) return;
    for (const Site& site : trace.catalog().sites)
        wanted_sites_.push_back(filter_.blocks.heaps.contains(site.heap));

    follows_ends_ = filter_.needs_end || filter_.ended_until;
    first_row_ = std::min(std::max(since, filter_.ended_since), end);
    end_row_ = follows_ends_ ? std::min(filter_.ended_until.value_or(end), end) : until;
    next_row_ = first_row_;
    if (follows_ends_ && !filter_.ended_until) live_at_ = end;
    if (!follows_ends_ && since < first_row_) live_at_ = first_row_;

    if (since == first_row_) {
        open_ = 0;
        least_birth_ = since;
    } else if (filter_.needs_begin_time) {
        date_older_blocks();
    }
}

std::span<const Stay> StayScan::next_batch() {
    batch_.clear();
    while (batch_.empty() && (read_next_chunk() || read_live_blocks())) {
    }
    return batch_;
}

bool StayScan::wants(const Block& block) const {
    return block.placed >= filter_.blocks.since && block.placed < filter_.blocks.until &&
           wanted_sites_[index_of(block.site)] != 0 && touches(block, filter_.blocks.addresses) &&
           (!filter_.wants || filter_.wants(block));
}

// A filter of live blocks goes by birth, which for a moved block is before it was placed.
BlockFilter StayScan::live_filter() const {
    BlockFilter filter = filter_.blocks;
    filter.since = least_birth_;
    return filter;
}

uint64_t StayScan::count_live(Step step) const {
    uint64_t count = 0;
    for_each_live_block(trace_, step, live_filter(), [&](std::span<const Block> blocks) {
        for (const Block& block : blocks) count += wants(block) ? 1 : 0;
    });
    return count;
}

// The blocks are dated together and in order, so that no chunk is decoded twice.
void StayScan::date_older_blocks() {
    StayFilter older = filter_;
    older.blocks.until = std::min(older.blocks.until, first_row_);
    older.needs_begin_time = older.needs_end = false;
    StayScan scan(trace_, std::move(older), progress_);
    for (std::span<const Stay> stays; !(stays = scan.next_batch()).empty();) {
        for (const Stay& stay : stays) older_steps_.push_back(stay.block.placed);
    }
    std::ranges::sort(older_steps_);
    constexpr size_t kDatedAtOnce = 1 << 18;
    for (std::span<const Step> rest = older_steps_; !rest.empty();) {
        const std::span<const Step> steps = rest.first(std::min(rest.size(), kDatedAtOnce));
        for (const Stamp& stamp : stamps_of(trace_, steps)) older_times_.push_back(stamp.time);
        report_progress(progress_, older_times_.size(), older_steps_.size());
        rest = rest.subspan(steps.size());
    }
}

Ticks StayScan::begin_time_of(const Block& block) {
    if (!filter_.needs_begin_time) return 0;
    if (block.placed >= first_row_) return births_.take(block.placed);
    const auto found = std::ranges::lower_bound(older_steps_, block.placed);
    return found == older_steps_.end() ? 0 : older_times_[static_cast<size_t>(found - older_steps_.begin())];
}

bool StayScan::read_next_chunk() {
    const bool has_beginnings = next_row_ < filter_.blocks.until;
    if (next_row_ >= end_row_ || (!has_beginnings && open_ == 0)) return false;
    const store::ChunkRef& chunk = trace_.chunk_at(next_row_);
    // The blocks that begin and end in one chunk are not among its deaths.
    const bool is_useful = chunk.first_step < filter_.blocks.until ? may_touch(trace_, chunk, filter_.blocks)
                                                                   : ends_wanted_block(chunk);
    if (is_useful) follows_ends_ ? read_ends(chunk) : read_beginnings(chunk);
    next_row_ = chunk.end_step();
    report_progress(progress_, std::min(next_row_, end_row_) - first_row_, end_row_ - first_row_);
    if (fruitless_deaths_ != 0) skip_to_census();
    return true;
}

bool StayScan::ends_wanted_block(const store::ChunkRef& chunk) {
    if (chunk.deaths == 0 || chunk.oldest_death >= filter_.blocks.until ||
        !may_touch(trace_, chunk, filter_.blocks))
        return false;
    const bool found =
        std::ranges::any_of(trace_.deaths(chunk), [&](const Block& block) { return wants(block); });
    fruitless_deaths_ = found ? 0 : fruitless_deaths_ + chunk.deaths;
    return found;
}

// No wanted block begins any more, so their number only falls, and bisection finds the last census that still
// has them all. That is worth its cost once as many deaths as a census has blocks were read in vain.
void StayScan::skip_to_census() {
    const std::span<const store::CensusRef> censuses = trace_.censuses();
    const auto here = std::ranges::lower_bound(censuses, next_row_, {}, &store::CensusRef::step);
    if (here == censuses.end() || here->step != next_row_ || fruitless_deaths_ < here->blocks) return;
    fruitless_deaths_ = 0;
    const uint64_t open = open_ ? *open_ : count_live(next_row_);
    open_ = open;
    if (open == 0) return;
    const auto fewer = std::partition_point(here + 1, censuses.end(), [&](const store::CensusRef& census) {
        return census.step <= end_row_ && count_live(census.step) == open;
    });
    next_row_ = std::prev(fewer)->step;
}

void StayScan::read_beginnings(const store::ChunkRef& chunk) {
    const auto rows = reader_.rows(chunk);
    for (Step step = next_row_, stop = std::min(end_row_, chunk.end_step()); step < stop; ++step) {
        const Row& row = (*rows)[step - chunk.first_step];
        if (begins_block(row.kind) && wants(row.block)) batch_.push_back({row.block, row.time});
    }
}

void StayScan::read_ends(const store::ChunkRef& chunk) {
    const auto rows = reader_.rows(chunk);
    if (filter_.needs_begin_time) births_.enter(chunk);
    uint64_t open = open_.value_or(0);
    for (Step step = next_row_, stop = std::min(end_row_, chunk.end_step()); step < stop; ++step) {
        const Row& row = (*rows)[step - chunk.first_step];
        if (row.kind == RowKind::kNote || !wants(row.block)) continue;
        if (begins_block(row.kind)) {
            ++open;
            least_birth_ = std::min(least_birth_, row.block.birth);
            if (filter_.needs_begin_time) births_.add(step, row.time);
        } else {
            --open;
            batch_.push_back(
                {row.block, begin_time_of(row.block), step, row.time, row.thread, row.stack, row.kind});
        }
    }
    if (open_) open_ = open;
}

bool StayScan::read_live_blocks() {
    if (!live_at_ || (follows_ends_ && open_ == 0)) return false;
    if (!live_) live_.emplace(trace_, *live_at_, live_filter_.emplace(live_filter()), progress_);
    const std::optional<std::vector<Block>> blocks = live_->next();
    if (!blocks) return false;
    for (const Block& block : *blocks) {
        if (wants(block)) batch_.push_back({block, begin_time_of(block)});
    }
    return true;
}

}  // namespace memreel::query
