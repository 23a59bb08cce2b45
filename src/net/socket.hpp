#pragma once

#include <sys/socket.h>

#include <chrono>
#include <string>

#include "base/file.hpp"

namespace memreel::net {

inline constexpr uint16_t kDefaultPort = 9811;

struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;

    static SocketAddress local_end_of(const Descriptor& socket);

    sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage); }
    const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage); }
    // For example `127.0.0.1:9811` or `[::1]:9811`.
    std::string text() const;
    bool is_loopback() const;
};

// This and connect_to() return non-blocking sockets. `host` is a name or a numeric address.
// `option` is what chooses the port, for the error if that is in use.
Descriptor listen_on(const std::string& host, uint16_t port, std::string_view option = "--port");
// `host_port` is `HOST`, `HOST:PORT` or `[IPV6]:PORT`.
Descriptor connect_to(const std::string& host_port, std::chrono::milliseconds timeout);

// Makes the kernel notice within about two minutes that the other end has lost power or its link.
void keep_alive(const Descriptor& socket);
// Returns the poll(2) events that came, or 0 if none did in time.
int wait_for(const Descriptor& socket, int events, std::chrono::milliseconds timeout);

}  // namespace memreel::net
