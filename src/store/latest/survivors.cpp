#include "store/latest/survivors.hpp"

#include <algorithm>

namespace memreel::store {
namespace {

constexpr size_t kMinEndsPerSweep = 4096;

}  // namespace

void Survivors::apply(std::span<const Row> rows) {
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
                ended_.push_back(block.placed);
            }
        }
    }
    for (size_t index = 0; index < rows.size(); ++index) {
        if (is_live_[index] == 0) continue;
        const Block& block = rows[index].block;
        listed_.push_back({block.address, block.size, block.placed, block.birth, origins_[index].time,
                           origins_[index].was_allocated, block.site, origins_[index].thread});
    }
    next_step_ += rows.size();
    if (ended_.size() >= std::max(kMinEndsPerSweep, listed_.size() / 4)) sweep();
}

Survivors::Origin Survivors::origin_of(Step placed) const {
    if (placed >= next_step_) return origins_[placed - next_step_];
    const Survivor& found = *std::ranges::lower_bound(listed_, placed, {}, &Survivor::placed);
    return {found.time, found.thread, found.was_allocated};
}

void Survivors::sweep() {
    if (ended_.empty()) return;
    std::ranges::sort(ended_);
    auto ended = ended_.begin();
    auto kept = std::ranges::lower_bound(listed_, *ended, {}, &Survivor::placed);
    for (auto block = kept; block != listed_.end(); ++block) {
        if (ended != ended_.end() && *ended == block->placed) {
            ++ended;
        } else {
            *kept++ = *block;
        }
    }
    listed_.erase(kept, listed_.end());
    ended_.clear();
}

void Survivors::for_each(const std::function<void(const Survivor&)>& visit) {
    sweep();
    // Only a block that was moved or split is out of order.
    std::vector<const Survivor*> moved;
    for (const Survivor& block : listed_) {
        if (block.birth != block.placed) moved.push_back(&block);
    }
    std::ranges::stable_sort(moved, {}, &Survivor::birth);
    auto next = moved.begin();
    for (const Survivor& block : listed_) {
        if (block.birth != block.placed) continue;
        for (; next != moved.end() && (*next)->birth < block.birth; ++next) visit(**next);
        visit(block);
    }
    for (; next != moved.end(); ++next) visit(**next);
}

}  // namespace memreel::store
