#pragma once

#include <chrono>
#include <memory>

#include "net/reel_protocol.hpp"
#include "net/shared_timeout.hpp"
#include "store/file/sink.hpp"

namespace memreel::net {

// Sends a trace to a `memreel listen`. If the connection breaks or times out, that call and every later one
// throws. The listener keeps the sections that arrived whole.
class RemoteSink final : public store::Sink {
public:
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

private:
    void connect();
    int wait(int events, std::string_view complaint);
    void send(std::string_view bytes);
    std::string receive(size_t size);
    std::string receive_reply();
    [[noreturn]] void fail(std::string_view cause);

    std::string host_port_;
    std::shared_ptr<SharedTimeout> shared_timeout_;
    Descriptor socket_;
    std::string file_name_;
    std::string failure_;
};

inline std::unique_ptr<store::Sink> connect_sink(std::string host_port, std::string_view executable) {
    return std::make_unique<RemoteSink>(std::move(host_port), executable);
}

}  // namespace memreel::net
