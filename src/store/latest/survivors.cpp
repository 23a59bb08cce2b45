#include "store/latest/survivors.hpp"

#include <algorithm>

namespace memreel::store {
namespace {

constexpr size_t kSegmentBlocks = 4096;
// Sweeps look at three blocks for each end, on average.
constexpr size_t kMaxSweptPerRow = 6;

}  // namespace

void Survivors::apply(std::span<const Row> rows) {
    sweepable_blocks_ = kSegmentBlocks + kMaxSweptPerRow * rows.size();
    origins_.resize(rows.size());
    is_live_.assign(rows.size(), 0);
    for (size_t index = 0; index < rows.size(); ++index) {
        const Row& row = rows[index];
        const Block& block = row.block;
        if (begins_block(row.kind)) {
            origins_[index] = block.birth == block.placed
                                  ? Origin{row.time, row.thread, is_allocation(row.kind)}
                                  : released_;
            is_live_[index] = 1;
        } else if (ends_block(row.kind)) {
            const auto may_live_on = [&] {
                return index + 1 == rows.size() || rows[index + 1].block.birth == block.birth;
            };
            if (row.kind == RowKind::kRelease && may_live_on()) released_ = origin_of(block.placed);
            if (block.placed >= next_step_) {
                is_live_[block.placed - next_step_] = 0;
            } else {
                end(block.placed);
            }
        }
    }
    for (size_t index = 0; index < rows.size(); ++index) {
        if (is_live_[index] == 0) continue;
        const Block& block = rows[index].block;
        list({block.address, block.size, block.placed, block.birth, origins_[index].time,
              origins_[index].was_allocated, block.site, origins_[index].thread});
    }
    next_step_ += rows.size();
}

Survivors::Origin Survivors::origin_of(Step placed) const {
    if (placed >= next_step_) return origins_[placed - next_step_];
    const Survivor& found =
        *std::ranges::lower_bound(segments_[segment_of(placed)].blocks, placed, {}, &Survivor::placed);
    return {found.time, found.thread, found.was_allocated};
}

size_t Survivors::segment_of(Step placed) const {
    return static_cast<size_t>(std::ranges::upper_bound(firsts_, placed) - firsts_.begin()) - 1;
}

void Survivors::list(const Survivor& block) {
    if (segments_.empty() || segments_.back().blocks.size() >= kSegmentBlocks) {
        segments_.emplace_back();
        firsts_.push_back(block.placed);
    }
    segments_.back().blocks.push_back(block);
}

void Survivors::end(Step placed) {
    const size_t number = segment_of(placed);
    Segment& segment = segments_[number];
    segment.ended.push_back(placed);
    if (is_frozen_ || segment.ended.size() < segment.blocks.size() / 3) return;
    // Ends at random bring all segments here at once. Those that are put off come back with their next end.
    if (segment.ended.size() < segment.blocks.size() && segment.blocks.size() > sweepable_blocks_) return;
    sweepable_blocks_ -= std::min(sweepable_blocks_, segment.blocks.size());
    sweep(segment, segment.ended.size());
    if (number == 0 || segments_[number - 1].blocks.size() + segment.blocks.size() > kSegmentBlocks / 2)
        return;
    std::vector<Survivor>& earlier = segments_[number - 1].blocks;
    earlier.insert(earlier.end(), segment.blocks.begin(), segment.blocks.end());
    segments_.erase(segments_.begin() + static_cast<ptrdiff_t>(number));
    firsts_.erase(firsts_.begin() + static_cast<ptrdiff_t>(number));
}

// Takes out the blocks of the first `ends` ends.
void Survivors::sweep(Segment& segment, size_t ends) {
    const auto last = segment.ended.begin() + static_cast<ptrdiff_t>(ends);
    if (ends == segment.blocks.size()) {
        segment.blocks.clear();
    } else {
        std::sort(segment.ended.begin(), last);
    }
    auto ended = segment.ended.begin();
    auto kept = segment.blocks.begin();
    for (const Survivor& block : segment.blocks) {
        if (ended != last && *ended == block.placed) {
            ++ended;
        } else {
            *kept++ = block;
        }
    }
    segment.blocks.erase(kept, segment.blocks.end());
    segment.ended.erase(segment.ended.begin(), last);
    if (segment.blocks.size() > segment.blocks.capacity() / 2) return;
    segment.blocks.shrink_to_fit();
    segment.ended.shrink_to_fit();
}

Survivors::Listing::Listing(Survivors& survivors) : survivors_(survivors), step_(survivors.next_step_) {
    survivors_.is_frozen_ = true;
    for (const Segment& segment : survivors_.segments_) earlier_ends_.push_back(segment.ended.size());
}

bool Survivors::Listing::order_some(size_t& effort) {
    for (; ordered_segments_ < earlier_ends_.size(); ++ordered_segments_) {
        if (effort == 0) return false;
        Segment& segment = survivors_.segments_[ordered_segments_];
        effort -= std::min(effort, segment.blocks.size());
        if (earlier_ends_[ordered_segments_] != 0) sweep(segment, earlier_ends_[ordered_segments_]);
        for (size_t index = 0; index < segment.blocks.size(); ++index) {
            const Survivor& block = segment.blocks[index];
            if (block.birth != block.placed && block.placed < step_)
                moved_.emplace(block.birth, Place{ordered_segments_, index});
        }
    }
    rewind();
    return true;
}

void Survivors::Listing::rewind() {
    next_ = {};
    next_moved_ = moved_.begin();
}

// Stays at the block that it returns.
const Survivor* Survivors::Listing::next_unmoved() {
    for (; next_.segment < earlier_ends_.size(); next_ = {next_.segment + 1}) {
        const std::vector<Survivor>& blocks = survivors_.segments_[next_.segment].blocks;
        for (; next_.block < blocks.size() && blocks[next_.block].placed < step_; ++next_.block) {
            if (blocks[next_.block].birth == blocks[next_.block].placed) return &blocks[next_.block];
        }
    }
    return nullptr;
}

const Survivor* Survivors::Listing::next() {
    const Survivor* unmoved = next_unmoved();
    if (next_moved_ != moved_.end() && (unmoved == nullptr || next_moved_->first < unmoved->birth)) {
        const Place place = next_moved_++->second;
        return &survivors_.segments_[place.segment].blocks[place.block];
    }
    ++next_.block;
    return unmoved;
}

}  // namespace memreel::store
