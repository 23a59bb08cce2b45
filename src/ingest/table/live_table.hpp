#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "ingest/table/change.hpp"
#include "ingest/table/live_page.hpp"

namespace memreel::ingest {

// Maps the heap and the address of each live block to the block. Every allocation and free looks here, so the
// layout is chosen for the processor's cache. A plain hash table would scatter neighbouring blocks. Here they
// stay neighbours, and the table is about as warm in the cache as the program's own heap.
//
//   address 0x55d0c0a012a0  ->  region 0x55d0c0a00000, page 1, position 0x2a
//
//   hash of heap and region --> one of 64 shards --> Region --> LivePage --> entry
//
// malloc's blocks are aligned to 16 bytes, so a region covers 64 KiB of its heap. An allocator with finer
// alignment gets up to 16 regions for each 64 KiB, since a region's key keeps the lowest four bits.
//
// Shards have nothing in common, which serves two ends. Threads can work on different ones at once. And
// growing or tidying one takes a sixty-fourth of the time, so that no call is slow however many blocks there
// are.
class LiveTable {
public:
    // A row that ends a block gets the stack of its change only with `keeps_stacks`.
    explicit LiveTable(bool keeps_stacks = false) : stack_mask_(keeps_stacks ? UINT32_MAX : 0) {}

    // Returns false, and changes nothing, if the address is live.
    bool insert(uint64_t heap, const Block& block);
    // Returns false if the address is not live.
    bool remove(uint64_t heap, uint64_t address, Block& block);
    bool contains(uint64_t heap, uint64_t address) const;
    // Visits the blocks in address order. `visit` must not change the table.
    void for_each(uint64_t heap, const std::function<void(const Block&)>& visit) const;
    void clear(uint64_t heap);

    // Changes are much quicker in batches, where the cache misses of many overlap. locate() begins a batch.
    // apply() makes its changes from number `first` on, and gives each a row, of which the first has this
    // step. It stops before the first event that contradicts the table, and returns how many changes it has
    // made. Neither tidy() nor clear() may come in between.
    void locate(std::span<const Change> changes);
    size_t apply(std::span<const Change> changes, size_t first, Row* rows, Step step);
    // Has the effect of those two from the first change on, but uses up to this many threads.
    size_t apply_on_threads(std::span<const Change> changes, Row* rows, Step step, size_t threads);

    // Gives back the memory of pages that have emptied, a little at a time. Call it between batches, with the
    // number of changes since the last call.
    void tidy(size_t changes);

    // A listing gives the blocks that were live before one step, heap by heap and in address order, while the
    // table goes on changing. It skips blocks that are younger. A block that is removed before the listing
    // has come to it is set aside until then. A new listing ends the last.
    void begin_listing(Step step);
    // Appends blocks until it has looked at about this many. Returns false when the listing has ended.
    // Pages that have emptied take time too, and after a fall they are most of the table. But when they are
    // tidied away depends on the batches, so slices end at the same blocks only if they are not counted.
    bool list_some(size_t effort, std::vector<Block>& blocks, bool counts_emptied = false);
    void end_listing();

    // Returns the table's memory, counting every page at its first size. The caller adds a share for each
    // block.
    size_t base_bytes() const;

private:
    static constexpr int kShardBits = 6;
    static constexpr uint32_t kSeeRare = UINT32_MAX;
    static constexpr uint64_t kRegionBytes = 64 << 10;
    static constexpr size_t kFewPages = 32;

    // A heap and the key of a region.
    using Place = std::pair<uint64_t, uint64_t>;

    struct Region {
        Region() { pages.fill(LivePage::none()); }
        Region(const Region&) = delete;
        Region& operator=(const Region&) = delete;
        ~Region() { std::ranges::for_each(pages, LivePage::destroy); }

        std::array<LivePage*, 16> pages;
        std::vector<Block> set_aside;  // for the listing
    };
    using Regions = absl::btree_map<Place, std::unique_ptr<Region>>;

    struct Slot {
        Place place;
        Region* region = nullptr;
    };

    // The fields that do not fit an entry, for a block of 4 GiB or more or one that has been moved. The entry
    // then has the size kSeeRare.
    struct Rare {
        uint64_t size;
        Step birth;
    };

    struct alignas(64) Shard {
        std::vector<Slot> slots{2};  // a hash table with linear probing
        int shift = 63;              // from a hash to a slot
        size_t regions = 0;
        size_t pages = 0;
        size_t tidy_at = kFewPages;            // pages
        absl::flat_hash_map<Step, Rare> rare;  // by Block::placed

        size_t home_of(uint64_t hash) const { return hash << kShardBits >> shift; }
        // The slot that has the place, or would get it.
        size_t find(Place place, uint64_t hash) const {
            size_t at = home_of(hash);
            while (slots[at].place != place && slots[at].region != nullptr)
                at = (at + 1) & (slots.size() - 1);
            return at;
        }
        void erase(Place place);
        void fit_slots();
    };

    // Where the page of a change is, or would be.
    using Cell = LivePage**;
    struct Share;

    static Place place_of(uint64_t heap, uint64_t address) { return {heap, address & ~(kRegionBytes - 16)}; }
    static size_t page_of(uint64_t address) { return address % kRegionBytes / (16 * LivePage::kPositions); }
    static uint8_t position_of(uint64_t address) { return static_cast<uint8_t>(address / 16); }
    // The same steps between neighbours spread them evenly. The top byte counts too, as it may hold a tag.
    static uint64_t hash_of(Place place) {
        return (std::rotr(place.second, 16) + place.first * 0x632be59bd9b4e019) * 0x9e3779b97f4a7c15;
    }
    static size_t shard_number(uint64_t hash) { return hash >> (64 - kShardBits); }
    Shard& shard_of(Place place) { return shards_[shard_number(hash_of(place))]; }
    const Shard& shard_of(Place place) const { return shards_[shard_number(hash_of(place))]; }

    Region* find(Place place) const {
        const Shard& shard = shard_of(place);
        return shard.slots[shard.find(place, hash_of(place))].region;
    }
    Region& add_region(Place place);
    Block block_of(Place place, uint64_t address, const LivePage::Entry& entry) const {
        if (entry.size != kSeeRare) [[likely]] {
            return {address, entry.size, entry.placed, entry.placed, entry.site};
        }
        const Rare& rare = shard_of(place).rare.at(entry.placed);
        return {address, rare.size, entry.placed, rare.birth, entry.site};
    }
    void finish_removal(Place place, LivePage::Entry entry, Block& block);
    bool awaits_listing(Place place) const { return place >= next_listed_; }
    void append_blocks(Place place, const Region& region, Step before, std::vector<Block>& blocks) const;
    Regions::const_iterator append_neighbours(Regions::const_iterator first, Step before,
                                              std::vector<Block>& blocks) const;
    void tidy(Shard& shard);

    Cell cell_of(const Change& change);
    template <class Numbers>
    size_t apply(const Change* changes, Numbers numbers, const Cell* cells, size_t count, Row* rows,
                 Step step);
    void undo(const Change& change, const Row& row);

    uint32_t stack_mask_;
    std::array<Shard, 1 << kShardBits> shards_;
    size_t next_tidied_ = 0;
    std::mutex regions_mutex_;  // for threads that add regions at the same time
    Regions regions_;           // of all shards, in order
    Step listed_before_ = 0;    // 0 without a listing
    Place next_listed_;
    std::vector<Cell> cells_;  // of the batch
    LivePage* no_page_ = LivePage::none();
};

}  // namespace memreel::ingest
