#pragma once

#include "ring/handshake.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// They keep their addresses from one connection to the next, so a pointer to them is always safe to use.
struct SharedPages {
    ring::Control* control = nullptr;
    ring::Bell* bell = nullptr;
};

// Does the handshake, and keeps no descriptor. False if there is no collector or it declines, and then
// `pages.control` is as it was.
bool connect_to_collector(ring::Hello hello, SharedPages& pages);

// Whether a handshake from here would fail, as it does in another network namespace.
bool collector_is_unreachable();

}  // namespace memreel::recorder
