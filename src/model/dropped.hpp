#pragma once

#include <cstdint>
#include <vector>

#include "model/ids.hpp"

namespace memreel::inline model {

// What a trace of `--keep-time` or `--keep-size` says of the start that it has dropped.
//
// Such a trace opens with a prologue: one ordinary row for each block that was live at the first kept
// instant, with the time, thread and site of its allocation. So a replay from row 0 still meets every block.
//
//   row 0                                first_step
//   | the survivors, oldest first | note | every event since first_time ...
struct Dropped {
    Step first_step = 0;       // the rows of the prologue
    uint64_t first_event = 0;  // the events of the whole run up to the first kept instant
    Ticks first_time = 0;

    // These were left out, and so are in no row.
    uint64_t events = 0;
    uint64_t allocations = 0;  // in the heaps that count in totals
    uint64_t anomalies = 0;
    uint64_t failed_allocations = 0;

    // The highest figures before the first kept instant.
    uint64_t peak_bytes = 0;
    Ticks peak_time = 0;
    uint64_t peak_resident_bytes = 0;
};

// Who made the figures of Dropped. Each list of sites names the largest, and gives the rest of each heap to a
// site whose one frame is kDroppedSites.
struct DroppedSites {
    struct Amount {
        SiteId site{};
        uint64_t bytes = 0;
        uint64_t count = 0;
    };
    struct HeapPeak {
        SiteId site{};  // the heap's site of kDroppedSites
        uint64_t bytes = 0;
        uint64_t count = 0;
        Ticks time = 0;
    };

    std::vector<Amount> at_peak;
    std::vector<Amount> allocated;
    std::vector<HeapPeak> heap_peaks;
};

}  // namespace memreel::inline model
