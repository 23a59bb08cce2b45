#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "model/ids.hpp"

namespace memreel::ingest {

// The live blocks that begin at 256 addresses, 16 bytes apart. A block's address is not stored, as it follows
// from its position.
//
//   occupied[position]   whether a block starts there
//   index[position] --+
//   entries[]  <------+  16 bytes for each block. They follow the page in memory, and the unused form a list
//
// So a change touches three cache lines, and moves nothing.
class alignas(16) LivePage {
public:
    struct Entry {
        Step placed;
        SiteId site;
        uint32_t size;  // in an unused entry, the number of the next
    };

    static constexpr size_t kPositions = 256;
    static constexpr size_t kMinEntries = 7;

    // Stands for every page that does not exist, so that no pointer need be tested. It is both empty and
    // full, and is never changed.
    static LivePage* none() { return &no_page; }
    // These return the page that takes the place of `page`, and free that.
    static LivePage* grown(LivePage* page, size_t likely_blocks);
    static LivePage* shrunk(LivePage* page);
    static void destroy(LivePage* page);

    bool has(uint8_t position) const { return (occupied_[position / 64] >> position % 64 & 1) != 0; }
    bool is_full() const { return first_unused_ == capacity_; }
    size_t count() const;

    // The position must be vacant, and the page not full.
    void add(uint8_t position, Entry entry) {
        const uint32_t number = first_unused_;
        first_unused_ = entries()[number].size;
        entries()[number] = entry;
        toggle(position);
        index_[position] = static_cast<uint8_t>(number);
    }
    Entry remove(uint8_t position) {
        const uint32_t number = index_[position];
        const Entry entry = entries()[number];
        entries()[number].size = first_unused_;
        first_unused_ = number;
        toggle(position);
        return entry;
    }

    // Calls visit(position, entry) in the order of positions.
    template <class Visit>
    void for_each(Visit visit) const {
        for (size_t word = 0; word < occupied_.size(); ++word) {
            for (uint64_t bits = occupied_[word]; bits != 0; bits &= bits - 1) {
                const size_t position = 64 * word + std::countr_zero(bits);
                visit(static_cast<uint8_t>(position), entries()[index_[position]]);
            }
        }
    }

    // For a change at this position: first the one, and some time later the other.
    void prefetch_index(uint8_t position) const {
        __builtin_prefetch(this);
        __builtin_prefetch(&index_[position]);
    }
    void prefetch_entry(uint8_t position, bool is_removed) const {
        const uint32_t used = index_[position];
        const uint32_t unused = first_unused_;
        __builtin_prefetch(entries() + (is_removed ? used : unused));
    }
    // The same for for_each().
    void prefetch_index() const { prefetch(this, sizeof *this); }
    void prefetch_entries() const { prefetch(entries(), capacity_ * sizeof(Entry)); }

private:
    static LivePage* with_capacity(LivePage* page, size_t capacity);
    static void prefetch(const void* start, size_t bytes) {
        for (size_t offset = 0; offset < bytes; offset += 64)
            __builtin_prefetch(static_cast<const char*>(start) + offset);
    }

    Entry* entries() { return reinterpret_cast<Entry*>(this + 1); }
    const Entry* entries() const { return reinterpret_cast<const Entry*>(this + 1); }
    void toggle(uint8_t position) { occupied_[position / 64] ^= uint64_t{1} << position % 64; }

    static LivePage no_page;

    uint32_t capacity_ = 0;
    uint32_t first_unused_ = 0;  // the list ends with the number `capacity_`
    std::array<uint64_t, kPositions / 64> occupied_{};
    std::array<uint8_t, kPositions> index_{};
};

}  // namespace memreel::ingest
