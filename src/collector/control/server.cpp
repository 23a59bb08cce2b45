#include "collector/control/server.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"

namespace memreel::collector {
namespace {

// A client that has gone needs no reply.
void send_reply(const Descriptor& connection, ControlReply reply) {
    const std::string packet = encode(std::move(reply));
    send(connection.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
}

}  // namespace

PendingRequest::~PendingRequest() {
    std::ranges::sort(reply_.outcomes, {}, &ControlOutcome::image);
    send_reply(connection_, std::move(reply_));
}

void PendingRequest::add(ControlOutcome outcome) {
    const std::lock_guard lock(mutex_);
    reply_.outcomes.push_back(std::move(outcome));
}

ControlServer::ControlServer(uint64_t recording)
    : socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)) {
    const ControlAddress address(recording);
    // Edge-triggered, so that a client for which there is no descriptor does not keep the thread busy.
    if (!socket_ || !epoll_ || bind(socket_.get(), address.get(), address.size) != 0 ||
        listen(socket_.get(), SOMAXCONN) != 0 || !watch(socket_, EPOLLIN | EPOLLET)) {
        throw errno_error("cannot create the socket for mark, snapshot and stop");
    }
}

bool ControlServer::watch(const Descriptor& descriptor, uint32_t events) {
    epoll_event event{.events = events, .data = {.fd = descriptor.get()}};
    return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor.get(), &event) == 0;
}

void ControlServer::accept_all() {
    while (Descriptor connection{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
        // Another user's connection is closed unread, so it can hold on to nothing here.
        if (peer_user(connection) != geteuid() || !watch(connection, EPOLLIN | EPOLLONESHOT)) continue;
        const int number = connection.get();
        connections_[number] = std::move(connection);
    }
}

std::shared_ptr<PendingRequest> ControlServer::next() {
    epoll_event event{};
    if (epoll_wait(epoll_.get(), &event, 1, 0) != 1) return nullptr;
    const int ready = event.data.fd;
    auto waiting = connections_.extract(ready);
    if (!waiting) {
        accept_all();
        return nullptr;
    }
    ControlRequest request;
    try {
        request = decode_request(receive_packet(waiting.mapped()));
    } catch (const Error& error) {
        send_reply(waiting.mapped(), {.refusal = error.what()});
        return nullptr;
    }
    auto pending = std::make_shared<PendingRequest>(std::move(request), std::move(waiting.mapped()));
    if (pending->request().action == ControlAction::kStop) {
        stop_ = pending;
        socket_ = {};
        connections_.clear();
    }
    return pending;
}

}  // namespace memreel::collector
