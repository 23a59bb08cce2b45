#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <vector>

#include "store/trace.hpp"

namespace memreel::query {

// Finds the chunk of a row in constant time, as long as most chunks are full.
class ChunkIndex {
public:
    explicit ChunkIndex(const store::Trace& trace);

    // `step` must be a row of the trace.
    size_t chunk_of(Step step) const {
        size_t at = first_chunks_[step >> kStretchBits];
        for (size_t rest = first_chunks_[(step >> kStretchBits) + 1] - at + 1; rest > 1; rest -= rest / 2)
            at += first_steps_[at + rest / 2] <= step ? rest / 2 : 0;
        return at;
    }

private:
    static constexpr int kStretchBits = 13;

    std::vector<Step> first_steps_;
    std::vector<size_t> first_chunks_;  // for each stretch of rows, the chunk that holds its first
};

// Gives the exact times of rows. It is quick while the rows lie in a few chunks at a time.
class RowTimes {
public:
    explicit RowTimes(const store::Trace& trace) : trace_(trace) {}

    Ticks time_of(size_t chunk, Step step) {
        const auto found = by_chunk_.find(chunk);
        return (found == by_chunk_.end() ? load(chunk)
                                         : found->second)[step - trace_.chunks()[chunk].first_step];
    }

private:
    const std::vector<Ticks>& load(size_t chunk);

    const store::Trace& trace_;
    absl::flat_hash_map<size_t, std::vector<Ticks>> by_chunk_;
    std::deque<size_t> load_order_;
};

}  // namespace memreel::query
