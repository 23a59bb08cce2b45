#include "collector/launch/handshake.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <random>

#include "base/error.hpp"

namespace memreel::collector {
namespace {

std::string random_digits() {
    std::random_device device;
    return fmt::format("{:08x}{:08x}", device(), device());
}

}  // namespace

uint32_t peer_of(int connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return static_cast<uint32_t>(peer.pid);
}

Descriptor SessionSocket::unbound() {
    return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

SessionSocket::SessionSocket(Descriptor socket)
    : name_("memreel-" + random_digits()), secret_(random_digits()), socket_(std::move(socket)) {
    listen_under_name();
}

SessionSocket::SessionSocket(const SessionSocket& first, Descriptor socket)
    : name_(first.name_), secret_(first.secret_), socket_(std::move(socket)) {
    listen_under_name();
}

void SessionSocket::listen_under_name() const {
    sockaddr_un address{.sun_family = AF_UNIX};
    name_.copy(address.sun_path + 1, ring::kSocketNameBytes);
    const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + ring::kSocketNameBytes;
    if (!socket_ || bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        listen(socket_.get(), SOMAXCONN) != 0) {
        throw errno_error("cannot create the collector's socket");
    }
}

std::string SessionSocket::address(const std::string& libraries) const {
    return fmt::format("{}:{}:{}", name_, secret_, libraries);
}

Descriptor SessionSocket::accept_on(int socket) {
    return Descriptor(accept4(socket, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

void SessionSocket::refuse_all() const {
    shutdown(socket_.get(), SHUT_RDWR);
    while (accept()) {
    }
}

std::optional<Greeting> SessionSocket::read_greeting(int connection) const {
    struct {
        ring::Hello hello{.version = 1};
        std::array<char, ring::kMaxProgramPathBytes + 1> text{};
    } message;
    const ring::Hello& hello = message.hello;
    const uint32_t peer = peer_of(connection);
    if (recv(connection, &message, sizeof hello + ring::kMaxProgramPathBytes, 0) <
            ssize_t{offsetof(ring::Hello, version)} ||
        std::string_view(hello.secret.data(), hello.secret.size()) != secret_ || peer == 0) {
        return std::nullopt;
    }
    return Greeting{hello, peer, message.text.data()};
}

}  // namespace memreel::collector
