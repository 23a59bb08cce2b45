#pragma once

#include <algorithm>

#include "model/ids.hpp"

namespace memreel::store {

// A census costs as much as there are live blocks, so it is taken only after several times that much work. To
// find the live blocks at some step, a query reads the next census and the deaths on the way to it. The first
// two rules keep both within a few times the size of the answer.
class CensusSchedule {
public:
    // A smaller heap counts as `smallest` blocks.
    explicit CensusSchedule(uint64_t smallest) : smallest_(smallest) {}

    void count_deaths(uint64_t deaths) { deaths_ += deaths; }
    void restart(Step step, uint64_t live_blocks) {
        step_ = step;
        blocks_ = live_blocks;
        deaths_ = 0;
    }

    bool is_due(Step step, uint64_t live_blocks) const {
        const uint64_t live = std::max(live_blocks, smallest_);
        const bool many_deaths = deaths_ >= 4 * live;
        const bool doubled = live_blocks >= 2 * std::max(blocks_, smallest_);
        // A trace that is cut short or still growing has no next census, and a query replays the rows since
        // the last one. This rule bounds those.
        const bool long_ago = step - step_ >= std::max(128 * live_blocks, 32 * smallest_);
        return many_deaths || doubled || long_ago;
    }

private:
    uint64_t smallest_;
    // At the last census, and since.
    Step step_ = 0;
    uint64_t blocks_ = 0;
    uint64_t deaths_ = 0;
};

}  // namespace memreel::store
