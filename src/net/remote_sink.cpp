#include "net/remote_sink.hpp"

#include <poll.h>

#include <algorithm>

#include "base/error.hpp"
#include "net/socket.hpp"
#include "store/file/framing.hpp"

namespace memreel::net {

RemoteSink::RemoteSink(std::string host_port, std::string_view executable,
                       std::shared_ptr<SharedTimeout> shared_timeout)
    : host_port_(std::move(host_port)), shared_timeout_(std::move(shared_timeout)) {
    connect();
    const std::string_view name = executable.substr(executable.rfind('/') + 1, Hello::kMaxNameBytes);
    send(std::string(store::bytes_of(Hello{.name_bytes = static_cast<uint32_t>(name.size())})).append(name));
    file_name_ = receive_reply();
}

void RemoteSink::connect() {
    if (!shared_timeout_->allows_connection()) fail("it has stopped answering");
    const auto timeout = shared_timeout_->timeout();
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    try {
        socket_ = connect_to(host_port_, timeout);
    } catch (const Error&) {
        if (std::chrono::steady_clock::now() >= deadline) shared_timeout_->ran_out();
        throw;
    }
}

// In slices, as another connection may find meanwhile that the listener is silent.
int RemoteSink::wait(int events, std::string_view complaint) {
    using std::chrono::milliseconds;
    constexpr milliseconds kSlice{100};
    const auto began = std::chrono::steady_clock::now();
    for (milliseconds waited{}; waited < shared_timeout_->timeout();
         waited = std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - began)) {
        if (const int came = wait_for(socket_, events, std::min(kSlice, shared_timeout_->timeout())))
            return came;
    }
    const milliseconds timeout = shared_timeout_->timeout();
    shared_timeout_->ran_out();
    fail(fmt::format("it has {} for {} ms", complaint, timeout.count()));
}

void RemoteSink::write_at(uint64_t offset, std::string_view bytes) {
    const std::lock_guard lock(mutex_);
    for (size_t done = 0; done < bytes.size(); done += Message::kMaxBytes) {
        const std::string_view piece = bytes.substr(done, Message::kMaxBytes);
        const Message message{Message::Kind::kWrite, static_cast<uint32_t>(piece.size()), offset + done};
        send(std::string(store::bytes_of(message)).append(piece));
    }
}

void RemoteSink::truncate(uint64_t size) {
    const std::lock_guard lock(mutex_);
    send(store::bytes_of(Message{Message::Kind::kTruncate, 0, size}));
}

void RemoteSink::confirm() {
    const std::lock_guard lock(mutex_);
    send(store::bytes_of(Message{Message::Kind::kSync}));
    receive_reply();
}

void RemoteSink::offer_to_take_requests() {
    const std::lock_guard lock(mutex_);
    send(store::bytes_of(Message{Message::Kind::kSync, 0, Message::kTakesRequests}));
    awaits_offer_answer_ = true;
}

std::vector<RemoteSink::Request> RemoteSink::take_requests() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return {};
    try {
        while (failure_.empty() && wait_for(socket_, POLLIN, {}) != 0) {
            if (const std::optional<std::string> text = receive_one()) fail(*text);
        }
    } catch (const Error& cause) {
        // The next write reports it.
        failure_ = cause.what();
    }
    return std::exchange(requests_, {});
}

void RemoteSink::send(std::string_view bytes) {
    if (!failure_.empty()) throw Error("{}", failure_);
    while (!bytes.empty()) {
        const int events = wait(POLLIN | POLLOUT, "taken nothing");
        if ((events & POLLIN) != 0) {
            // Besides requests, the listener sends something unasked only to say why it gives up.
            if (const std::optional<std::string> text = receive_one()) fail(*text);
            continue;
        }
        const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN && errno != EINTR) fail(std::generic_category().message(errno));
        if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
    }
}

std::string RemoteSink::receive(size_t size) {
    std::string bytes(size, '\0');
    for (size_t done = 0; done < size;) {
        wait(POLLIN, "not answered");
        const ssize_t count = ::recv(socket_.get(), &bytes[done], size - done, 0);
        if (count == 0) fail("it closed the connection");
        if (count < 0 && errno != EAGAIN && errno != EINTR) fail(std::generic_category().message(errno));
        if (count > 0) done += static_cast<size_t>(count);
    }
    return bytes;
}

std::string RemoteSink::receive_reply() {
    for (;;) {
        if (std::optional<std::string> text = receive_one()) return std::move(*text);
    }
}

std::optional<std::string> RemoteSink::receive_one() {
    constexpr size_t kMaxWaitingRequests = 100;
    const Reply reply = store::header_from<Reply>(receive(sizeof(Reply))).value();
    const bool known =
        reply.kind == Reply::Kind::kAccepted || reply.kind == Reply::Kind::kRefused || reply.is_request();
    if (!known || reply.text_bytes > Reply::kMaxTextBytes) fail("it is no `memreel listen`");
    shared_timeout_->was_answered();
    std::string text = receive(reply.text_bytes);
    if (reply.kind == Reply::Kind::kRefused) fail(text);
    if (reply.is_request()) {
        if (requests_.size() < kMaxWaitingRequests) requests_.push_back({reply.kind, std::move(text)});
        return std::nullopt;
    }
    return std::exchange(awaits_offer_answer_, false) ? std::nullopt : std::optional(text);
}

void RemoteSink::fail(std::string_view cause) {
    failure_ = fmt::format("cannot send the trace to {}: {}", host_port_, cause);
    socket_ = {};
    throw Error("{}", failure_);
}

}  // namespace memreel::net
