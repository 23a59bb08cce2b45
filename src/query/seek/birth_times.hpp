#pragma once

#include <vector>

#include "store/trace.hpp"

namespace memreel::query {

// Remembers, during a replay from the start, when each live block was allocated. A block that
// outlives its chunk takes 10 to 20 bytes.
class BirthTimes {
public:
    // Comes before the rows of each chunk.
    void enter(const store::ChunkRef& chunk);
    void add(Step placed, Ticks birth) { current_[placed - first_step_] = birth; }
    // Returns when the block was allocated, and forgets it.
    Ticks take(Step placed) {
        return placed - first_step_ < current_.size() ? std::exchange(current_[placed - first_step_], kGone)
                                                      : take_earlier(placed);
    }

private:
    static constexpr Ticks kGone = UINT64_MAX;

    struct Survivors {
        std::vector<uint16_t> rows;
        std::vector<Ticks> births;
        size_t gone = 0;
        // If there are many: for each stretch of 64 rows, where it begins in `rows`. That spares most of the
        // cache misses of a search.
        std::vector<uint32_t> stretches;

        size_t position_of(size_t row) const;
        void compact();
    };

    Ticks take_earlier(Step placed);

    Step first_step_ = 0;
    std::vector<Ticks> current_;  // by row
    std::vector<Step> first_steps_;
    std::vector<Survivors> earlier_;
};

}  // namespace memreel::query
