#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <functional>
#include <span>
#include <vector>

#include "model/row.hpp"

namespace memreel::ingest {

// The live blocks of one allocator, by address.
//
// Blocks that are neighbours in the program are neighbours here, so the table is about as warm in
// the cache as the program's own heap. Each 4 KiB page of addresses has a dense array of entries and
// a byte per 16 addresses that points into it. Addresses with other low bits get pages of their own.
class LiveTable {
public:
    LiveTable() : slots_(kMinSlots) {}
    LiveTable(const LiveTable&) = delete;
    LiveTable& operator=(const LiveTable&) = delete;
    ~LiveTable() { free_pages(); }

    // Returns false, and changes nothing, if the address is live.
    [[gnu::always_inline]] bool insert(const Block& block) {
        Slot* slot = &slot_of(key_of(block.address));
        const uint8_t position = position_of(block.address);
        if (slot->page != nullptr && slot->page->has(position)) return false;
        if (slot->page == nullptr || slot->page->count == slot->page->capacity) [[unlikely]] {
            slot = &make_room(key_of(block.address));
        }
        Page& page = *slot->page;
        const bool plain = block.size < kSeeRare && block.birth == block.placed;
        if (!plain) [[unlikely]] {
            rare_[block.placed] = {block.size, block.birth};
        }
        page.toggle(position);
        page.index[position] = static_cast<uint8_t>(page.count);
        page.entries()[page.count++] = {block.placed << 8 | position, block.site,
                                        plain ? static_cast<uint32_t>(block.size) : kSeeRare};
        return true;
    }

    // Returns false if the address is not live.
    [[gnu::always_inline]] bool remove(uint64_t address, Block& block) {
        Page* page = slot_of(key_of(address)).page;
        const uint8_t position = position_of(address);
        if (page == nullptr || !page->has(position)) return false;
        page->toggle(position);
        Entry* entry = page->entries() + page->index[position];
        block = block_of(address, *entry);
        if (entry->size == kSeeRare) [[unlikely]] {
            rare_.erase(block.placed);
        }
        *entry = page->entries()[--page->count];
        page->index[entry->position()] = static_cast<uint8_t>(entry - page->entries());
        return true;
    }

    bool contains(uint64_t address) {
        Page* page = slot_of(key_of(address)).page;
        return page != nullptr && page->has(position_of(address));
    }

    // Loads what insert() or remove() of these addresses will need. Each step is taken for all of them
    // before the next, so that their cache misses overlap.
    static constexpr size_t kMaxPrefetched = 48;
    void prefetch(std::span<const uint64_t> addresses);

    // Without the entries that pages have gained since they were made.
    size_t base_bytes() const;

    // In address order.
    void for_each(const std::function<void(const Block&)>& visit) const;
    // Gives back the memory of pages that have emptied.
    void compact();
    void clear();

private:
    static constexpr uint32_t kSeeRare = UINT32_MAX;
    static constexpr size_t kMinSlots = 16;

    struct Entry {
        uint64_t placed_and_position;
        SiteId site;
        uint32_t size;

        uint8_t position() const { return static_cast<uint8_t>(placed_and_position); }
    };

    // Followed by `capacity` entries.
    struct alignas(16) Page {
        uint32_t count = 0;
        uint32_t capacity = 0;
        std::array<uint64_t, 4> occupied{};
        std::array<uint8_t, 256> index{};  // of the entry, where occupied

        Entry* entries() { return reinterpret_cast<Entry*>(this + 1); }
        bool has(uint8_t position) const { return (occupied[position / 64] >> position % 64 & 1) != 0; }
        void toggle(uint8_t position) { occupied[position / 64] ^= uint64_t{1} << position % 64; }
    };

    struct Slot {
        uint64_t key = 0;
        Page* page = nullptr;
    };

    // What does not fit an Entry.
    struct Rare {
        uint64_t size;
        Step birth;
    };

    static uint64_t key_of(uint64_t address) { return address & ~uint64_t{0xff0}; }
    static uint8_t position_of(uint64_t address) { return static_cast<uint8_t>(address >> 4); }
    static Page* resized(Page* page, uint32_t capacity);

    size_t home_of(uint64_t key) const { return std::rotr(key, 12) * 0x9e3779b97f4a7c15 >> shift_; }
    Slot& slot_of(uint64_t key) {
        size_t at = home_of(key);
        while (slots_[at].key != key && slots_[at].page != nullptr) at = (at + 1) & (slots_.size() - 1);
        return slots_[at];
    }
    Block block_of(uint64_t address, const Entry& entry) const {
        const Step placed = entry.placed_and_position >> 8;
        if (entry.size != kSeeRare) [[likely]] {
            return {address, entry.size, placed, placed, entry.site};
        }
        const Rare& rare = rare_.at(placed);
        return {address, rare.size, placed, rare.birth, entry.site};
    }
    Slot& make_room(uint64_t key);
    void make_slots(size_t pages);
    void free_pages();

    std::vector<Slot> slots_;  // open addressing; only compact() removes
    int shift_ = 64 - std::countr_zero(kMinSlots);
    size_t pages_ = 0;
    absl::flat_hash_map<Step, Rare> rare_;
};

}  // namespace memreel::ingest
