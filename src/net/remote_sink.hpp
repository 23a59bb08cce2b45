#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "net/reel_protocol.hpp"
#include "net/shared_timeout.hpp"
#include "store/file/sink.hpp"

namespace memreel::net {

// Sends a trace to a `memreel listen`. If the connection breaks or times out, that call and every later one
// throws. The listener keeps the sections that arrived whole.
class RemoteSink final : public store::Sink {
public:
    struct Request {
        Reply::Kind kind{};
        std::string name;
    };

    RemoteSink(std::string host_port, std::string_view executable,
               std::shared_ptr<SharedTimeout> shared_timeout);
    RemoteSink(std::string host_port, std::string_view executable,
               std::chrono::milliseconds timeout = kTimeout)
        : RemoteSink(std::move(host_port), executable, std::make_shared<SharedTimeout>(timeout)) {}

    // What the listener calls the trace.
    const std::string& file_name() const { return file_name_; }

    void write_at(uint64_t offset, std::string_view bytes) override;
    void truncate(uint64_t size) override;
    void confirm() override;

    // Tells the listener that take_requests() will be called from now on.
    void offer_to_take_requests();
    // What the listener has asked for since the last call. Any thread may call it, and it waits for no
    // writer.
    std::vector<Request> take_requests();

private:
    void connect();
    int wait(int events, std::string_view complaint);
    void send(std::string_view bytes);
    std::string receive(size_t size);
    // Nothing if what came was a request, or the answer to the offer.
    std::optional<std::string> receive_one();
    std::string receive_reply();
    [[noreturn]] void fail(std::string_view cause);

    std::string host_port_;
    std::shared_ptr<SharedTimeout> shared_timeout_;
    Descriptor socket_;
    std::string file_name_;
    std::string failure_;
    std::mutex mutex_;
    bool awaits_offer_answer_ = false;
    std::vector<Request> requests_;
};

inline std::unique_ptr<store::Sink> connect_sink(std::string host_port, std::string_view executable) {
    return std::make_unique<RemoteSink>(std::move(host_port), executable);
}

}  // namespace memreel::net
