#pragma once

#include <cstddef>
#include <cstdint>

#include "store/sections/chunk/chunk.hpp"

namespace memreel::store {

// Tests shrink these figures to cross every boundary.
struct StoreTuning {
    // How often the seek structures are written.
    size_t chunk_rows = kMaxChunkRows;  // at least 2
    size_t chunks_per_totals = 8;
    size_t census_page_blocks = 16384;
    uint64_t smallest_census = 262144;  // census_due() counts a smaller heap as this many blocks
    uint64_t max_bytes = UINT64_MAX;    // a census that might take the trace past this is left out

    // How the work is spread over threads. Only `is_live` changes a byte of the trace.
    // The work is spread as if it needed this many processors. With 0, the variable MEMREEL_PROCESSORS says
    // how many, and without that the machine and the load do.
    size_t processors = 0;
    // The events come from a running program, which must not be disturbed. Work then goes to other threads
    // only when the source says that it is behind, or the sink is slow. A census is cut into slices by
    // their time, rather than by their blocks alone.
    bool is_live = false;
    size_t smallest_share = 2048;  // of a batch of changes, that is worth a thread
};

// The value of MEMREEL_PROCESSORS, or 0 if it has none. Throws if that is not a number from 1 to 1024.
size_t processors_asked_for();

}  // namespace memreel::store
