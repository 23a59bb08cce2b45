#include "ingest/table/live_table.hpp"

#include <algorithm>
#include <utility>

namespace memreel::ingest {

// Slots are few beside the pages, so they are kept nearly empty, and most searches end at the first.
void LiveTable::Shard::fit_slots() {
    if (slots.size() >= 4 * regions && slots.size() <= std::max<size_t>(8, 32 * regions)) return;
    const std::vector<Slot> old =
        std::exchange(slots, std::vector<Slot>(std::bit_ceil(std::max<size_t>(2, 6 * regions))));
    shift = 64 - std::countr_zero(slots.size());
    for (const Slot& slot : old) {
        if (slot.region != nullptr) slots[find(slot.place, hash_of(slot.place))] = slot;
    }
}

void LiveTable::Shard::erase(Place place) {
    const size_t mask = slots.size() - 1;
    size_t at = find(place, hash_of(place));
    slots[at] = {};
    // Those that follow may have been pushed past this slot, and are placed anew.
    while (slots[at = (at + 1) & mask].region != nullptr) {
        const Slot slot = std::exchange(slots[at], {});
        slots[find(slot.place, hash_of(slot.place))] = slot;
    }
    --regions;
    fit_slots();
}

LiveTable::Region& LiveTable::add_region(Place place) {
    std::unique_lock lock(regions_mutex_);
    Region& region = *(regions_[place] = std::make_unique<Region>());
    lock.unlock();
    Shard& shard = shard_of(place);
    ++shard.regions;
    shard.fit_slots();
    shard.slots[shard.find(place, hash_of(place))] = {place, &region};
    return region;
}

bool LiveTable::insert(uint64_t heap, const Block& block) {
    const Place place = place_of(heap, block.address);
    Region* found = find(place);
    auto& pages = (found != nullptr ? *found : add_region(place)).pages;
    const size_t number = page_of(block.address);
    LivePage*& page = pages[number];
    if (page->has(position_of(block.address))) return false;
    if (page == LivePage::none()) {
        // A heap that grows fills each page much like the one before.
        page = LivePage::grown(page, number != 0 ? pages[number - 1]->count() + 1 : 0);
        ++shard_of(place).pages;
    } else if (page->is_full()) {
        page = LivePage::grown(page, 0);
    }
    const bool is_plain = block.size < kSeeRare && block.birth == block.placed;
    if (!is_plain) shard_of(place).rare[block.placed] = {block.size, block.birth};
    page->add(position_of(block.address),
              {block.placed, block.site, is_plain ? static_cast<uint32_t>(block.size) : kSeeRare});
    return true;
}

bool LiveTable::remove(uint64_t heap, uint64_t address, Block& block) {
    const Place place = place_of(heap, address);
    Region* region = find(place);
    if (region == nullptr || !region->pages[page_of(address)]->has(position_of(address))) return false;
    block.address = address;
    finish_removal(place, region->pages[page_of(address)]->remove(position_of(address)), block);
    return true;
}

// `block` has its address, and gets the rest.
void LiveTable::finish_removal(Place place, LivePage::Entry entry, Block& block) {
    block = block_of(place, block.address, entry);
    if (entry.size == kSeeRare) shard_of(place).rare.erase(block.placed);
    if (block.placed < listed_before_ && awaits_listing(place)) find(place)->set_aside.push_back(block);
}

bool LiveTable::contains(uint64_t heap, uint64_t address) const {
    const Region* region = find(place_of(heap, address));
    return region != nullptr && region->pages[page_of(address)]->has(position_of(address));
}

void LiveTable::clear(uint64_t heap) {
    for (auto next = regions_.lower_bound({heap, 0}); next != regions_.end() && next->first.first == heap;) {
        const Place place = next->first;
        Region& region = *next->second;
        Shard& shard = shard_of(place);
        if (listed_before_ != 0 && awaits_listing(place))
            append_blocks(place, region, listed_before_, region.set_aside);
        for (LivePage*& page : region.pages) {
            if (page == LivePage::none()) continue;
            if (!shard.rare.empty())
                page->for_each(
                    [&](uint8_t, const LivePage::Entry& entry) { shard.rare.erase(entry.placed); });
            LivePage::destroy(std::exchange(page, LivePage::none()));
            --shard.pages;
        }
        if (region.set_aside.empty()) {
            shard.erase(place);
            next = regions_.erase(next);
        } else {
            ++next;
        }
    }
}

// A shard is tidied when its pages have doubled, so the time that this takes is small beside that of making
// them.
void LiveTable::tidy(size_t changes) {
    for (size_t turns = std::min(1 + changes / 256, shards_.size()); turns != 0; --turns) {
        Shard& shard = shards_[next_tidied_++ % shards_.size()];
        if (std::max(shard.pages, shard.regions) > shard.tidy_at) tidy(shard);
    }
}

void LiveTable::tidy(Shard& shard) {
    std::vector<Place> emptied;
    shard.pages = 0;
    for (const auto& [place, region] : shard.slots) {
        if (region == nullptr) continue;
        for (const LivePage* page : region->pages) page->prefetch_index(0);
        const size_t earlier_pages = shard.pages;
        for (LivePage*& page : region->pages) {
            if (page != LivePage::none()) page = LivePage::shrunk(page);
            if (page != LivePage::none()) ++shard.pages;
        }
        if (shard.pages == earlier_pages && region->set_aside.empty()) emptied.push_back(place);
    }
    for (const Place& place : emptied) {
        shard.erase(place);
        regions_.erase(place);
    }
    shard.tidy_at = 2 * std::max(shard.pages, shard.regions) + kFewPages;
}

size_t LiveTable::base_bytes() const {
    constexpr size_t kPageBytes = sizeof(LivePage) + (LivePage::kMinEntries + 1) * sizeof(LivePage::Entry);
    size_t bytes = regions_.size() * (sizeof(Region) + 2 * sizeof(Regions::value_type));
    for (const Shard& shard : shards_) {
        bytes += shard.pages * kPageBytes + shard.slots.size() * sizeof(Slot) +
                 shard.rare.capacity() * (sizeof(Step) + sizeof(Rare));
    }
    return bytes;
}

}  // namespace memreel::ingest
