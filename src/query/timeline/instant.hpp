#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/seek/cursor.hpp"
#include "query/timeline/indexed_trace.hpp"

namespace memreel::query {

struct InstantQuestion {
    // Where there is no such mark, the move goes to that end of the trace.
    enum class Move : uint8_t { kNone, kNextMark, kPreviousMark };

    std::string at = "peak";
    std::string heap;  // whose peak `peak` means
    Move move = Move::kNone;
};

// How things stand at one moment.
struct Instant {
    Moment at;
    Ticks time = 0;  // as it was asked for, which may be in the pause after `at`
    std::optional<Event> last_event;
    uint64_t total_bytes = 0;
    std::vector<uint64_t> heap_bytes;  // by HeapId
    std::optional<uint64_t> resident_bytes;
};

Instant instant_of(const IndexedTrace& trace, const InstantQuestion& question);

}  // namespace memreel::query
