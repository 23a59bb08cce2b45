#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <functional>
#include <span>
#include <vector>

#include "model/row.hpp"

namespace memreel::ingest {

// Maps the address of each live block of one allocator to the block. Every allocation and free looks here, so
// the layout is chosen for the processor's cache. A plain hash table would scatter neighbouring blocks. Here
// they stay neighbours, and the table is about as warm in the cache as the program's own heap.
//
//   address 0x55d0c0a012a0  ->  key 0x55d0c0a01000 and position 0x2a, which is bits 4 to 11
//
//   slots_[hash of key] --> Page: occupied[position]   whether a block starts there
//                                 index[position] --+
//                                 entries[]  <------+  a dense array, with 16 bytes for each block
//
// malloc's blocks are aligned to 16 bytes, so one Page covers 4 KiB of its heap. An allocator with finer
// alignment gets up to 16 Pages for each 4 KiB, since the key keeps the lowest four bits. Removing a block
// moves the Page's last entry into its place.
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

    // Prefetches what insert() or remove() of these addresses will need: the slot, then the page, then the
    // entry. Each step is taken for all addresses before the next, so that their cache misses overlap.
    static constexpr size_t kMaxPrefetched = 48;
    void prefetch(std::span<const uint64_t> addresses);

    // Returns the table's memory, counting every page at its first size. The caller adds a share for each
    // block.
    size_t base_bytes() const;

    // Visits the blocks in address order.
    void for_each(const std::function<void(const Block&)>& visit) const;
    // Gives back the memory of pages that have emptied.
    void compact();
    void clear();

private:
    static constexpr uint32_t kSeeRare = UINT32_MAX;
    static constexpr size_t kMinSlots = 16;

    // The address is not stored: it follows from the Slot's key and the position. A size of kSeeRare means
    // that the block's size and birth are in rare_.
    struct Entry {
        uint64_t placed_and_position;
        SiteId site;
        uint32_t size;

        uint8_t position() const { return static_cast<uint8_t>(placed_and_position); }
    };

    // In memory, a Page is followed by `capacity` entries.
    struct alignas(16) Page {
        uint32_t count = 0;
        uint32_t capacity = 0;
        std::array<uint64_t, 4> occupied{};
        std::array<uint8_t, 256> index{};  // by position: which entry, if `occupied` has its bit

        Entry* entries() { return reinterpret_cast<Entry*>(this + 1); }
        bool has(uint8_t position) const { return (occupied[position / 64] >> position % 64 & 1) != 0; }
        void toggle(uint8_t position) { occupied[position / 64] ^= uint64_t{1} << position % 64; }
    };

    struct Slot {
        uint64_t key = 0;
        Page* page = nullptr;
    };

    // The fields that do not fit an Entry, for a block of 4 GiB or more or one that has been moved.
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

    std::vector<Slot> slots_;  // a hash table with linear probing; only compact() removes slots
    int shift_ = 64 - std::countr_zero(kMinSlots);
    size_t pages_ = 0;
    absl::flat_hash_map<Step, Rare> rare_;  // by Block::placed
};

}  // namespace memreel::ingest
