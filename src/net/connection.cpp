#include "net/connection.hpp"

#include <absl/cleanup/cleanup.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/error.hpp"
#include "net/reel_protocol.hpp"

namespace memreel::net {
namespace {

using std::chrono::steady_clock;

constexpr size_t kReadBytes = 128 << 10;
// While a client is silent, its thread wakes this often to look for a mark or a request to stop.
constexpr int kPollMilliseconds = 100;
// What a client sent before the listener stopped is still recorded. This limit is more than the kernel's
// buffers hold, and keeps a client that goes on sending from delaying the stop for ever.
constexpr uint64_t kMaxBytesInFlight = 16 << 20;

}  // namespace

Connection::Connection(ListenerState& shared, Descriptor socket, uint64_t id, std::string client)
    : shared_(shared),
      socket_(std::move(socket)),
      own_{.id = id, .client = std::move(client)},
      buffer_(kReadBytes, '\0'),
      thread_([this] { serve(); }) {}

std::optional<Recording> Connection::recording() const {
    const std::lock_guard lock(mutex_);
    return published_;
}

bool Connection::add_mark(std::string name) {
    const std::lock_guard lock(mutex_);
    if (!published_ || !published_->running || published_->path.empty()) return false;
    if (published_->protocol != Protocol::kMemTrace && !published_->takes_requests)
        throw Error("this client takes no marks from the listener: use `record --mark-on` there");
    marks_.push_back(std::move(name));
    return true;
}

bool Connection::take_snapshot() {
    const std::lock_guard lock(mutex_);
    if (!published_ || !published_->running) return false;
    if (!published_->takes_requests)
        throw Error("only a current `memreel record --connect` can be asked for a snapshot");
    snapshot_asked_ = true;
    return true;
}

bool Connection::stop() {
    const std::lock_guard lock(mutex_);
    if (!published_ || !published_->running) return false;
    ++stops_asked_;
    return true;
}

void Connection::publish() {
    const std::lock_guard lock(mutex_);
    published_ = own_;
}

void Connection::serve() {
    Read first = Read::kNothingYet;
    while (first == Read::kNothingYet) first = read();
    if (first == Read::kBytes) {
        try {
            record();
        } catch (const std::exception& error) {
            own_.problem = error.what();
        }
        own_.running = false;
        publish();
        // MemTrace's client can deadlock its program if the server hangs up, so keep reading until the client
        // does.
        while (read() != Read::kEnd) {
        }
    }
    socket_ = {};
    closed_ = true;
}

void Connection::record() {
    own_.protocol = bytes_.front() == Hello::kMagic.front() ? Protocol::kMemreel : Protocol::kMemTrace;
    const absl::Cleanup leave = [&] { --shared_.running; };
    if (++shared_.running > shared_.max_clients) {
        own_.problem = fmt::format("the listener already has the {} clients that --max-clients allows",
                                   shared_.max_clients);
        if (own_.protocol == Protocol::kMemreel) refuse_reel(socket_, own_.problem);
        return;
    }
    const std::unique_ptr<Receiver> receiver =
        own_.protocol == Protocol::kMemreel
            ? receive_reel(shared_.folder, own_, socket_)
            : receive_memtrace(shared_.folder, own_, shared_.max_client_bytes);
    receiver->finish(pump(*receiver));
}

std::string Connection::pump(Receiver& receiver) {
    auto last_flush = steady_clock::now();
    bool stop_sent = false;
    for (Read result = Read::kBytes;; result = read()) {
        std::unique_lock lock(mutex_);
        const std::vector<std::string> marks = std::exchange(marks_, {});
        const bool snapshot_asked = std::exchange(snapshot_asked_, false);
        const int stops_asked = stops_asked_;
        lock.unlock();

        for (const std::string& name : marks) receiver.add_mark(name);
        if (snapshot_asked) receiver.ask_for_snapshot();
        own_.received_bytes += bytes_.size();
        if (result == Read::kEnd) return interruption_;
        if (result == Read::kBytes && !receiver.feed(bytes_)) return {};
        // A client that can end its trace properly gets one chance to. A second stop cuts it off.
        if (stops_asked > (own_.takes_requests ? 1 : 0)) return "it was stopped at the listener";
        if (stops_asked == 1 && !std::exchange(stop_sent, true)) receiver.ask_to_stop();
        if (!marks.empty() || steady_clock::now() - last_flush >= std::chrono::seconds(1)) {
            receiver.flush();
            last_flush = steady_clock::now();
        }
        publish();
    }
}

Connection::Read Connection::read() {
    bytes_ = {};
    std::array<pollfd, 2> waited{{{socket_.get(), POLLIN, 0}, {shared_.closing.get(), POLLIN, 0}}};
    ::poll(waited.data(), waited.size(), kPollMilliseconds);
    const bool closing = waited[1].revents != 0;
    if (bytes_since_closing_ < kMaxBytesInFlight) {
        const ssize_t count = ::recv(socket_.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
        if (count == 0) return Read::kEnd;
        if (count > 0) {
            bytes_ = {buffer_.data(), static_cast<size_t>(count)};
            if (closing) bytes_since_closing_ += bytes_.size();
            return Read::kBytes;
        }
        if (errno != EAGAIN && errno != EINTR) {
            interruption_ = errno_error("the connection broke").what();
            return Read::kEnd;
        }
        if (!closing) return Read::kNothingYet;
    }
    interruption_ = "the listener was stopped";
    return Read::kEnd;
}

}  // namespace memreel::net
