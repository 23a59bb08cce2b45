#include "net/listener.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "base/error.hpp"

namespace memreel::net {
namespace {

constexpr size_t kMaxPastRecordings = 1000;
constexpr int kCleanupMilliseconds = 1000;
constexpr std::chrono::milliseconds kPause(10);

}  // namespace

Listener::Listener(const ListenOptions& options)
    : socket_(listen_on(options.address, options.port, options.port_option)),
      address_(SocketAddress::local_end_of(socket_)),
      shared_{TraceFolder(options.folder), options.max_clients, options.max_client_bytes,
              Descriptor(::eventfd(0, EFD_CLOEXEC))} {
    if (!shared_.closing) throw errno_error("cannot listen on {}", address_.text());
}

void Listener::stop() { ::eventfd_write(shared_.closing.get(), 1); }

void Listener::run() {
    std::array<pollfd, 2> waited{{{socket_.get(), POLLIN, 0}, {shared_.closing.get(), POLLIN, 0}}};
    while (waited[1].revents == 0) {
        ::poll(waited.data(), waited.size(), kCleanupMilliseconds);
        forget_closed();
        // This also runs once after stop(), because a client that waits in the queue may have sent its whole
        // stream already.
        for (int count = 0; count < SOMAXCONN && accept_one(); ++count) forget_closed();
    }
    socket_ = {};
    for (forget_closed(); !connections_.empty(); forget_closed()) std::this_thread::sleep_for(kPause);
}

bool Listener::accept_one() {
    SocketAddress client;
    Descriptor socket(::accept4(socket_.get(), client.data(), &client.size, SOCK_CLOEXEC));
    if (!socket) {
        // If the listener is out of descriptors, the client waits in the queue until another leaves.
        if (errno != EAGAIN) std::this_thread::sleep_for(kPause);
        return false;
    }
    keep_alive(socket);
    const uint64_t id = next_id_++;
    const std::lock_guard lock(mutex_);
    try {
        if (connections_.size() / 2 >= shared_.max_clients)
            throw Error("{} connections are open, twice the clients that --max-clients allows",
                        connections_.size());
        connections_.try_emplace(id, shared_, std::move(socket), id, client.text());
    } catch (const std::exception& cause) {
        remember({.id = id, .client = client.text(), .running = false, .problem = cause.what()});
    }
    return true;
}

void Listener::forget_closed() {
    const std::lock_guard lock(mutex_);
    std::erase_if(connections_, [&](const auto& entry) {
        if (!entry.second.closed()) return false;
        if (std::optional<Recording> recording = entry.second.recording()) remember(std::move(*recording));
        return true;
    });
}

void Listener::remember(Recording recording) {
    past_.push_back(std::move(recording));
    if (past_.size() > kMaxPastRecordings) past_.pop_front();
}

std::vector<Recording> Listener::recordings() const {
    const std::lock_guard lock(mutex_);
    std::vector<Recording> all(past_.begin(), past_.end());
    for (const auto& [id, connection] : connections_) {
        if (std::optional<Recording> recording = connection.recording()) all.push_back(std::move(*recording));
    }
    std::ranges::sort(all, {}, &Recording::id);
    return all;
}

bool Listener::add_mark(uint64_t id, std::string name) {
    const std::lock_guard lock(mutex_);
    const auto found = connections_.find(id);
    return found != connections_.end() && found->second.add_mark(std::move(name));
}

bool Listener::take_snapshot(uint64_t id) {
    const std::lock_guard lock(mutex_);
    const auto found = connections_.find(id);
    return found != connections_.end() && found->second.take_snapshot();
}

bool Listener::stop_recording(uint64_t id) {
    const std::lock_guard lock(mutex_);
    const auto found = connections_.find(id);
    return found != connections_.end() && found->second.stop();
}

}  // namespace memreel::net
