#pragma once

#include "query/seek/moment.hpp"
#include "query/summary/ending.hpp"

namespace memreel::cli {

// The headline figures of some heaps, from the chunks' summaries.
struct Overview {
    query::Moment peak;
    uint64_t peak_bytes = 0;
    uint64_t end_bytes = 0;
    uint64_t allocations = 0;
};

// Of all heaps that count in totals.
Overview overview_of(const store::Trace& trace);

}  // namespace memreel::cli
