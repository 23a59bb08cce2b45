#pragma once

#include <deque>
#include <functional>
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
// of the list many at a time.
class Survivors {
public:
    // The rows must follow those of the last call.
    void apply(std::span<const Row> rows);

    // Visits the live blocks by birth. The pieces of a split mapping share one.
    void for_each(const std::function<void(const Survivor&)>& visit);

private:
    struct Origin {
        Ticks time = 0;
        ThreadId thread{};
        bool was_allocated = true;
    };

    Origin origin_of(Step placed) const;
    void sweep();

    Step next_step_ = 0;
    std::deque<Survivor> listed_;   // by `placed`
    std::vector<Step> ended_;       // the `placed` of those that are still listed
    std::vector<Origin> origins_;   // by row of the batch
    std::vector<uint8_t> is_live_;  // by row of the batch
    Origin released_;               // of the block that the next rows may move or split
};

}  // namespace memreel::store
