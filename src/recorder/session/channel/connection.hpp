#pragma once

#include <span>
#include <string_view>

#include "ring/handshake.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// They keep their addresses from one connection to the next, so a pointer to them is always safe to use.
struct SharedPages {
    ring::Control* control = nullptr;
    ring::Bell* bell = nullptr;
};

// A connection to the collector, for one request. If it fails, nothing is received.
class Conversation {
public:
    enum class AtExec : bool { kClose, kKeep };

    // Sends the Hello, and `text` after it. `bell` is null until this process or its parent has connected.
    // With it, the collector can be reached from another network namespace.
    Conversation(ring::Hello hello, std::string_view text, ring::Bell* bell);
    Conversation(const Conversation&) = delete;
    ~Conversation();

    // Takes one message. Returns the descriptor that came with it, or -1.
    int receive(std::span<char> bytes, AtExec at_exec = AtExec::kClose) const;

private:
    long socket_;
    bool has_sent_ = false;
};

// Does the handshake, and keeps no descriptor. False if there is no collector or it declines, and then
// `pages.control` is as it was.
bool connect_to_collector(ring::Hello hello, SharedPages& pages);

// Whether a handshake from here would fail, as it does in a sandbox. In another network namespace, this has
// the collector listen there first.
bool collector_is_unreachable(ring::Bell* bell);

// Whether this thread is known to be in the network namespace where the recording began.
bool is_in_first_network(const ring::Bell* bell);

}  // namespace memreel::recorder
