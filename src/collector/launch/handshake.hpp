#pragma once

// The collector's side of ring/handshake.hpp.

#include <optional>
#include <string>

#include "base/file.hpp"
#include "ring/handshake.hpp"

namespace memreel::collector {

struct Greeting {
    ring::Hello hello;
    uint32_t pid = 0;
};

class SessionSocket {
public:
    SessionSocket();

    int descriptor() const { return socket_.get(); }
    // The value of MEMREEL_SESSION.
    std::string address(const std::string& libraries) const;

    // Invalid if no one is waiting.
    Descriptor accept() const;
    // Call when the connection is readable. Nothing if the peer is no part of this recording.
    std::optional<Greeting> read_greeting(int connection) const;

private:
    std::string name_;
    std::string secret_;
    Descriptor socket_;
};

}  // namespace memreel::collector
