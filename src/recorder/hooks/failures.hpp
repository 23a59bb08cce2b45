#pragma once

#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder {

// Records that a request for `size` bytes has just failed, unless errno says that it was malformed. `kind` is
// kFailedMalloc or kFailedMap. What the real allocator tries on behalf of one request is not recorded.
void record_failure(Kind kind, Caller caller, size_t size);

// The same, and then see make_room_for_program. The failure is recorded first, as making room ends the
// recording.
[[gnu::cold]] inline bool record_failure_and_make_room(Kind kind, Caller caller, size_t size) {
    record_failure(kind, caller, size);
    return make_room_for_program(size);
}

}  // namespace memreel::recorder
