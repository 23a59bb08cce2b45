#pragma once

#include "ring/handshake.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// Does the handshake, and keeps no descriptor. Null if there is no collector, or it declines.
ring::Control* connect_to_collector(ring::Hello hello);

// Whether a handshake from here would fail, as it does in another network namespace.
bool collector_is_unreachable();

// Maps what follows `previous` in the shared memory: the control page or the ring before. Null on failure.
ring::RingHeader* map_next_ring(void* previous, size_t previous_bytes, size_t bytes);

}  // namespace memreel::recorder
