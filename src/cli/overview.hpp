#pragma once

#include "query/moment.hpp"

namespace memreel::cli {

// The headline figures of some heaps, from the chunks' summaries.
struct Overview {
    Moment peak;
    uint64_t peak_bytes = 0;
    uint64_t end_bytes = 0;
    uint64_t allocations = 0;
};

// Of all heaps that count in totals.
Overview overview_of(const Trace& trace);

// How the process ended, such as `exited with status 0`; empty if the trace does not say.
std::string describe_ending(const Trace& trace);

}  // namespace memreel::cli
