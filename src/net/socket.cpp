#include "net/socket.hpp"

#include <absl/strings/numbers.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <array>
#include <memory>

#include "base/error.hpp"

namespace memreel::net {
namespace {

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Addresses resolve(const std::string& host, uint16_t port) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found))
        throw Error("cannot find the address '{}': {}", host, gai_strerror(error));
    return {found, freeaddrinfo};
}

Descriptor socket_for(const addrinfo& address) {
    return Descriptor(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void set_option(const Descriptor& socket, int level, int name, int value) {
    ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

std::pair<std::string, uint16_t> split_host_port(const std::string& text) {
    const bool bracketed = text.starts_with('[');
    const size_t end = bracketed ? text.find(']') : text.find(':');
    const std::string host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
    const std::string rest = end == std::string::npos ? "" : text.substr(end + (bracketed ? 1 : 0));
    uint32_t port = kDefaultPort;
    const bool port_is_number = rest.empty() || (rest[0] == ':' && absl::SimpleAtoi(rest.substr(1), &port));
    if (host.empty() || !port_is_number || port == 0 || port > UINT16_MAX)
        throw Error("'{}' is not HOST:PORT, such as 192.0.2.1:{} or [::1]:{}", text, kDefaultPort,
                    kDefaultPort);
    return {host, static_cast<uint16_t>(port)};
}

// Returns 0 or an errno value.
int connect_within(const Descriptor& socket, const addrinfo& address, std::chrono::milliseconds timeout) {
    if (::connect(socket.get(), address.ai_addr, address.ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    if (wait_for(socket, POLLOUT, timeout) == 0) return ETIMEDOUT;
    int error = 0;
    socklen_t size = sizeof error;
    return ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

}  // namespace

SocketAddress SocketAddress::local_end_of(const Descriptor& socket) {
    SocketAddress address;
    if (::getsockname(socket.get(), address.data(), &address.size) != 0)
        throw errno_error("cannot get the address of a socket");
    return address;
}

std::string SocketAddress::text() const {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    ::getnameinfo(data(), size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV);
    if (storage.ss_family == AF_INET6) return fmt::format("[{}]:{}", host.data(), port.data());
    return fmt::format("{}:{}", host.data(), port.data());
}

bool SocketAddress::is_loopback() const {
    const std::string address = text();
    return address.starts_with("127.") || address.starts_with("[::1]") || address.starts_with("[::ffff:127.");
}

Descriptor listen_on(const std::string& host, uint16_t port, std::string_view option) {
    const Addresses address = resolve(host, port);
    Descriptor socket = socket_for(*address);
    if (socket) set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (socket && ::bind(socket.get(), address->ai_addr, address->ai_addrlen) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0) {
        return socket;
    }
    if (errno == EADDRINUSE)
        throw Error("port {} of {} is in use: choose another with {}", port, host, option);
    throw errno_error("cannot listen on port {} of {}", port, host);
}

Descriptor connect_to(const std::string& host_port, std::chrono::milliseconds timeout) {
    const auto [host, port] = split_host_port(host_port);
    const Addresses addresses = resolve(host, port);
    int error = 0;
    for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
        Descriptor socket = socket_for(*address);
        error = socket ? connect_within(socket, *address, timeout) : errno;
        if (error != 0) continue;
        set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
        return socket;
    }
    throw Error(
        "cannot connect to {}: {}; is `memreel listen` running there, with --bind if it is another machine?",
        host_port, std::generic_category().message(error));
}

void keep_alive(const Descriptor& socket) {
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 6);
}

int wait_for(const Descriptor& socket, int events, std::chrono::milliseconds timeout) {
    using std::chrono::steady_clock;
    const auto deadline = steady_clock::now() + timeout;
    pollfd waited{socket.get(), static_cast<int16_t>(events), 0};
    while (::poll(&waited, 1, static_cast<int>(timeout.count())) < 0) {
        if (errno != EINTR) throw errno_error("cannot wait for a socket");
        timeout = std::max(std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now()), {});
    }
    return waited.revents;
}

}  // namespace memreel::net
