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
    std::string text;  // that follows the Hello
};

// The process at the other end, or 0.
uint32_t peer_of(int connection);

class SessionSocket {
public:
    // An abstract name is known only in the network namespace that the socket was made in.
    explicit SessionSocket(Descriptor socket = unbound());
    // Listens under the same name in another.
    SessionSocket(const SessionSocket& first, Descriptor socket);
    static Descriptor unbound();

    int descriptor() const { return socket_.get(); }
    const std::string& name() const { return name_; }
    // The value of MEMREEL_SESSION.
    std::string address(const std::string& libraries) const;

    // Invalid if no one is waiting.
    Descriptor accept() const { return accept_on(socket_.get()); }
    static Descriptor accept_on(int socket);
    // Turns away those who wait, and all who come later.
    void refuse_all() const;
    // Call when the connection is readable. Nothing if the peer is no part of this recording.
    std::optional<Greeting> read_greeting(int connection) const;

private:
    void listen_under_name() const;

    std::string name_;
    std::string secret_;
    Descriptor socket_;
};

}  // namespace memreel::collector
