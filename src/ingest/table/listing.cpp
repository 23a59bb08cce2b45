// The part of LiveTable that lists blocks in address order.

#include <algorithm>
#include <utility>

#include "ingest/table/live_table.hpp"

namespace memreel::ingest {
namespace {

// In a page with fewer blocks, listing takes about as long as with this many, as each misses the cache.
constexpr size_t kDensePageBlocks = 12;

}  // namespace

// Appends the blocks that were placed before a step, in address order.
void LiveTable::append_blocks(Place place, const Region& region, Step before,
                              std::vector<Block>& blocks) const {
    const auto& pages = region.pages;
    for (const LivePage* page : pages) page->prefetch_index();
    for (size_t number = 0; number < pages.size(); ++number) {
        if (number + 1 < pages.size() && pages[number + 1]->count() >= kDensePageBlocks)
            pages[number + 1]->prefetch_entries();
        const uint64_t base = place.second + number * 16 * LivePage::kPositions;
        pages[number]->for_each([&](uint64_t position, const LivePage::Entry& entry) {
            if (entry.placed < before) blocks.push_back(block_of(place, base + 16 * position, entry));
        });
    }
}

// Does that for all regions that cover the same 64 KiB as `first`, whose blocks interleave. Returns the next.
LiveTable::Regions::const_iterator LiveTable::append_neighbours(Regions::const_iterator first, Step before,
                                                                std::vector<Block>& blocks) const {
    const auto start = std::ssize(blocks);
    const auto merge_from = [&](ptrdiff_t middle) {
        std::ranges::inplace_merge(blocks.begin() + start, blocks.begin() + middle, blocks.end(), {},
                                   &Block::address);
    };
    const Place last{first->first.first, first->first.second | 15};
    for (; first != regions_.end() && first->first <= last; ++first) {
        const Region& region = *first->second;
        auto middle = std::ssize(blocks);
        append_blocks(first->first, region, before, blocks);
        merge_from(middle);
        if (before != listed_before_ || region.set_aside.empty()) continue;
        middle = std::ssize(blocks);
        blocks.insert(blocks.end(), region.set_aside.begin(), region.set_aside.end());
        std::ranges::sort(blocks.begin() + middle, blocks.end(), {}, &Block::address);
        merge_from(middle);
    }
    return first;
}

void LiveTable::for_each(uint64_t heap, const std::function<void(const Block&)>& visit) const {
    std::vector<Block> blocks;
    for (auto next = regions_.lower_bound({heap, 0}); next != regions_.end() && next->first.first == heap;) {
        blocks.clear();
        next = append_neighbours(next, UINT64_MAX, blocks);
        for (const Block& block : blocks) visit(block);
    }
}

void LiveTable::begin_listing(Step step) {
    end_listing();
    listed_before_ = step;
    next_listed_ = {};
}

bool LiveTable::list_some(size_t effort, std::vector<Block>& blocks, bool counts_emptied) {
    for (auto next = regions_.lower_bound(next_listed_); effort != 0 && next != regions_.end();) {
        next_listed_ = {next->first.first, (next->first.second | 15) + 1};
        const size_t earlier_blocks = blocks.size();
        size_t looked_at = 0;
        for (const auto end = append_neighbours(next, listed_before_, blocks); next != end; ++next) {
            next->second->set_aside = std::vector<Block>();
            for (const LivePage* page : next->second->pages) {
                if (const size_t count = page->count(); count != 0 || (counts_emptied && page != no_page_))
                    looked_at += std::max(count, kDensePageBlocks);
            }
        }
        effort -= std::min(effort, std::max(looked_at, blocks.size() - earlier_blocks));
    }
    if (effort == 0) return true;
    listed_before_ = 0;
    return false;
}

void LiveTable::end_listing() {
    if (std::exchange(listed_before_, 0) == 0) return;
    for (auto next = regions_.lower_bound(next_listed_); next != regions_.end(); ++next)
        next->second->set_aside = std::vector<Block>();
}

}  // namespace memreel::ingest
