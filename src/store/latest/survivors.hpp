#pragma once

#include <absl/container/btree_map.h>

#include <span>
#include <vector>

#include "model/row.hpp"

namespace memreel::store {

// A live block, with the time and the thread of its allocation.
struct Survivor {
    uint64_t address = 0;
    uint64_t size = 0;
    Step placed = 0;
    Step birth = 0;
    Ticks time : 63 = 0;
    bool was_allocated : 1 = true;  // or else a kRemain row began it, as for a block from before an attach
    SiteId site{};
    ThreadId thread{};
};

// Follows the rows of a run, and knows its live blocks in the order of their allocation.
//
// Most blocks end within the batch of rows that began them, and are never listed. The others are appended to
// a list. A search of that list for each end would miss the cache, so ends are only noted, and are swept out
// of the list many at a time. The list is cut into segments of a few thousand blocks, so that no sweep is
// long.
class Survivors {
public:
    // The rows must follow those of the last call.
    void apply(std::span<const Row> rows);

    class Listing;

private:
    struct Origin {
        Ticks time = 0;
        ThreadId thread{};
        bool was_allocated = true;
    };

    struct Segment {
        std::vector<Survivor> blocks;  // by `placed`
        std::vector<Step> ended;       // the `placed` of those that are still listed
    };

    size_t segment_of(Step placed) const;
    Origin origin_of(Step placed) const;
    void list(const Survivor& block);
    void end(Step placed);
    static void sweep(Segment& segment, size_t ends);

    Step next_step_ = 0;
    std::vector<Segment> segments_;
    std::vector<Step>
        firsts_;              // by segment: no earlier block is in it, and no later one in the segment before
    bool is_frozen_ = false;  // for a Listing
    size_t sweepable_blocks_ = 0;   // in the rest of the batch
    std::vector<Origin> origins_;   // by row of the batch
    std::vector<uint8_t> is_live_;  // by row of the batch
    Origin released_;               // of the block that the next rows may move or split
};

// Gives the blocks that were live when it was made, by birth, while rows go on arriving. The pieces of a
// split mapping share a birth. There can be only one at a time.
class Survivors::Listing {
public:
    explicit Listing(Survivors& survivors);
    Listing(const Listing&) = delete;
    Listing& operator=(const Listing&) = delete;
    ~Listing() { survivors_.is_frozen_ = false; }

    // Call this until it returns true. It takes the number of blocks that it has looked at from `effort`.
    bool order_some(size_t& effort);
    // Null at the end. The block is valid until the next rows.
    const Survivor* next();
    void rewind();

private:
    struct Place {
        size_t segment = 0;
        size_t block = 0;
    };

    const Survivor* next_unmoved();

    Survivors& survivors_;
    Step step_;
    std::vector<size_t> earlier_ends_;  // by segment
    size_t ordered_segments_ = 0;
    // Only a block that was moved or split is out of order. These are by birth.
    absl::btree_multimap<Step, Place> moved_;
    absl::btree_multimap<Step, Place>::const_iterator next_moved_;
    Place next_;
};

}  // namespace memreel::store
