#pragma once

#include <chrono>

#include "net/reel_protocol.hpp"
#include "store/file/sink.hpp"

namespace memreel::net {

inline constexpr std::chrono::milliseconds kTimeout = std::chrono::seconds(10);

// Sends a trace to a `memreel listen`. A connection that breaks, or takes no byte for `patience`, is an
// Error from that call and from every later one. The listener keeps the sections that arrived whole.
class RemoteSink final : public store::Sink {
public:
    RemoteSink(std::string host_port, std::string_view executable,
               std::chrono::milliseconds patience = kTimeout);

    // What the listener calls the trace.
    const std::string& file_name() const { return file_name_; }

    void write_at(uint64_t offset, std::string_view bytes) override;
    void truncate(uint64_t size) override;
    void confirm() override;

private:
    void send(std::string_view bytes);
    std::string receive(size_t size);
    std::string receive_reply();
    [[noreturn]] void fail(std::string_view cause);

    std::string host_port_;
    std::chrono::milliseconds patience_;
    Descriptor socket_;
    std::string file_name_;
    std::string failure_;
};

inline std::unique_ptr<store::Sink> connect_sink(std::string host_port, std::string_view executable) {
    return std::make_unique<RemoteSink>(std::move(host_port), executable);
}

}  // namespace memreel::net
