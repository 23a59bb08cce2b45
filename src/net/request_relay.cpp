#include "net/request_relay.hpp"

#include <chrono>

#include "base/error.hpp"
#include "collector/control/client.hpp"

namespace memreel::net {
namespace {

class SharedSink final : public store::Sink {
public:
    explicit SharedSink(std::shared_ptr<RemoteSink> sink) : sink_(std::move(sink)) {}

    void write_at(uint64_t offset, std::string_view bytes) override { sink_->write_at(offset, bytes); }
    void truncate(uint64_t size) override { sink_->truncate(size); }
    void confirm() override { sink_->confirm(); }

private:
    std::shared_ptr<RemoteSink> sink_;
};

void pass_on(const RemoteSink::Request& request, uint64_t recording, uint64_t image) {
    using enum collector::ControlAction;
    try {
        if (request.kind == Reply::Kind::kMark) collector::send_control(recording, {kMark, request.name});
        if (request.kind == Reply::Kind::kSnapshot)
            collector::send_control(recording, {kSnapshot, {}, image});
        if (request.kind == Reply::Kind::kStop) collector::send_control(recording, {kStop});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
        // The protocol has no answer to a request, and a bad one must not end the recording.
    }
}

}  // namespace

std::unique_ptr<store::Sink> RequestRelay::watch(std::unique_ptr<RemoteSink> sink, const Process& process) {
    sink->offer_to_take_requests();
    std::shared_ptr<RemoteSink> shared = std::move(sink);
    const std::lock_guard lock(mutex_);
    watched_.push_back({shared, process.recording, process.image});
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    return std::make_unique<SharedSink>(std::move(shared));
}

void RequestRelay::run(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kLookEvery(200);
    std::unique_lock lock(mutex_);
    while (!stopping_.wait_for(lock, stop, kLookEvery, [&] { return stop.stop_requested(); })) {
        std::erase_if(watched_, [](const Watched& one) { return one.sink.expired(); });
        const std::vector<Watched> watched = watched_;
        lock.unlock();
        for (const auto& [weak, recording, image] : watched) {
            std::vector<RemoteSink::Request> requests;
            if (const std::shared_ptr<RemoteSink> sink = weak.lock()) requests = sink->take_requests();
            for (const RemoteSink::Request& request : requests) pass_on(request, recording, image);
        }
        lock.lock();
    }
}

}  // namespace memreel::net
