#include "ingest/live_table.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <span>
#include <utility>

namespace memreel::ingest {
namespace {

constexpr uint32_t kMinEntries = 7;
constexpr uint32_t kMaxEntries = 256;

}  // namespace

LiveTable::Page* LiveTable::resized(Page* page, uint32_t capacity) {
    void* memory = std::realloc(page, sizeof(Page) + capacity * sizeof(Entry));
    if (memory == nullptr) throw std::bad_alloc();
    Page* result = page == nullptr ? new (memory) Page : static_cast<Page*>(memory);
    result->capacity = capacity;
    return result;
}

LiveTable::Slot& LiveTable::make_room(uint64_t key) {
    if (Slot& slot = slot_of(key); slot.page != nullptr) {
        const uint32_t capacity = slot.page->capacity;
        slot.page = resized(slot.page, std::min(capacity + std::min(capacity + 2, 32U), kMaxEntries));
        return slot;
    }
    if (2 * pages_ >= slots_.size()) compact();
    Slot& slot = slot_of(key) = {key, resized(nullptr, kMinEntries)};
    ++pages_;
    return slot;
}

void LiveTable::prefetch(std::span<const uint64_t> addresses) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
    std::array<std::pair<Page*, uint8_t>, kMaxPrefetched> found;
    for (const uint64_t address : addresses) __builtin_prefetch(&slots_[home_of(key_of(address))]);
    size_t count = 0;
    for (const uint64_t address : addresses) {
        Page* page = slot_of(key_of(address)).page;
        if (page == nullptr) continue;
        __builtin_prefetch(page);
        __builtin_prefetch(&page->index[position_of(address)]);
        found[count++] = {page, position_of(address)};
    }
    for (const auto& [page, position] : std::span(found).first(count)) {
        __builtin_prefetch(page->entries() + page->index[position]);
        __builtin_prefetch(page->entries() + page->count - (page->has(position) ? 1 : 0));
    }
}

void LiveTable::make_slots(size_t pages) {
    slots_ = std::vector<Slot>(std::max(kMinSlots, std::bit_ceil(3 * pages)));
    shift_ = 64 - std::countr_zero(slots_.size());
}

void LiveTable::compact() {
    std::vector<Slot> kept;
    for (Slot slot : slots_) {
        if (slot.page == nullptr) continue;
        const uint32_t count = slot.page->count;
        if (count == 0) {
            std::free(slot.page);
            continue;
        }
        if (slot.page->capacity > 4 * std::max(count, kMinEntries)) slot.page = resized(slot.page, 2 * count);
        kept.push_back(slot);
    }
    pages_ = kept.size();
    make_slots(pages_);
    for (const Slot slot : kept) slot_of(slot.key) = slot;
}

size_t LiveTable::base_bytes() const {
    return pages_ * (sizeof(Page) + (kMinEntries + 1) * sizeof(Entry)) + slots_.size() * sizeof(Slot) +
           rare_.capacity() * (sizeof(Step) + sizeof(Rare));
}

void LiveTable::free_pages() {
    for (Slot& slot : slots_) std::free(std::exchange(slot.page, nullptr));
}

void LiveTable::clear() {
    free_pages();
    // Clearing and listing visit every slot, so one large frame of an arena must not leave them many.
    if (slots_.size() > std::max(kMinSlots, 8 * pages_)) make_slots(pages_);
    pages_ = 0;
    rare_.clear();
}

void LiveTable::for_each(const std::function<void(const Block&)>& visit) const {
    std::vector<Slot> pages;
    std::ranges::copy_if(slots_, std::back_inserter(pages),
                         [](const Slot& slot) { return slot.page != nullptr && slot.page->count != 0; });
    std::ranges::sort(pages, {}, &Slot::key);

    // Up to 16 pages cover the same 4 KiB, one for each value of the low bits, and their blocks interleave. A
    // bitmap of all their addresses puts the blocks in order without a sort.
    std::array<uint64_t, 4096 / 64> occupied{};
    std::array<Page*, 16> by_low_bits{};
    for (auto slot = pages.begin(); slot != pages.end();) {
        const uint64_t base = slot->key & ~uint64_t{0xfff};
        for (; slot != pages.end() && slot->key - base < by_low_bits.size(); ++slot) {
            by_low_bits[slot->key - base] = slot->page;
            for (const Entry& entry : std::span(slot->page->entries(), slot->page->count)) {
                const uint64_t offset = entry.position() * 16 + (slot->key - base);
                occupied[offset / 64] |= uint64_t{1} << offset % 64;
            }
        }
        for (size_t word = 0; word < occupied.size(); ++word) {
            for (; occupied[word] != 0; occupied[word] &= occupied[word] - 1) {
                const uint64_t address = base + 64 * word + std::countr_zero(occupied[word]);
                Page& page = *by_low_bits[address % 16];
                visit(block_of(address, page.entries()[page.index[position_of(address)]]));
            }
        }
    }
}

}  // namespace memreel::ingest
