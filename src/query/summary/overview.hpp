#pragma once

#include <string>
#include <vector>

#include "query/seek/moment.hpp"
#include "query/summary/ending.hpp"

namespace memreel::query {

// The headline figures of all heaps that count in totals. They come from the chunks' summaries, and are of
// the whole run even if its start was dropped.
struct Overview {
    Moment peak;
    uint64_t peak_bytes = 0;
    uint64_t end_bytes = 0;
    uint64_t allocations = 0;
};

Overview overview_of(const store::Trace& trace);

// The peak alone, for which no chunk is decoded.
uint64_t peak_bytes_of(const store::Trace& trace);

// How many there were in the whole run.
uint64_t anomalies_of(const store::Trace& trace);
uint64_t failed_allocations_of(const store::Trace& trace);
// The names of the heaps that count in totals, in the order of their creation.
std::vector<std::string> heap_names(const store::Trace& trace);

// The size of the file as far as it could be read.
uint64_t stored_bytes(const store::Trace& trace);

}  // namespace memreel::query
