#pragma once

#include <span>
#include <vector>

#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// The needless work of one site over a whole trace.
struct WastedWork {
    uint64_t allocations = 0;

    // A block that outgrows its size is copied to a larger one, again and again: a chain.
    uint64_t chain_blocks = 0;  // the allocations that were part of one
    uint64_t copies = 0;
    uint64_t copied_bytes = 0;
    uint64_t largest_grown = 0;

    // Blocks that their thread freed at once.
    uint64_t temporaries = 0;
    uint64_t temporary_bytes = 0;

    WastedWork& operator+=(const WastedWork& other);
};

// Replays the trace, and returns an entry for each site. `functions` has a number for each site that is the
// same for sites in one function, or kNotCounted.
inline constexpr uint32_t kNotCounted = UINT32_MAX;
std::vector<WastedWork> find_wasted_work(const store::Trace& trace, std::span<const uint32_t> functions,
                                         const Progress& progress = {});

}  // namespace memreel::query
