#pragma once

#include "collector/record.hpp"
#include "net/remote_sink.hpp"
#include "net/request_relay.hpp"

namespace memreel::net {

// The traces of a recording, each over its own connection to a `memreel listen`.
class RemoteTraces final : public collector::Destination {
public:
    // Connects for the first trace, so that a wrong address shows before the program runs.
    RemoteTraces(std::string host_port, std::string_view program)
        : host_port_(std::move(host_port)),
          first_(std::make_unique<RemoteSink>(host_port_, program, shared_timeout_)) {}

    Output open(const Process& process) override {
        auto sink = process.start == StartKind::kLaunch
                        ? std::move(first_)
                        : std::make_unique<RemoteSink>(host_port_, process.executable, shared_timeout_);
        std::string name = host_port_ + "/" + sink->file_name();
        return {std::move(name), relay_.watch(std::move(sink), process)};
    }

private:
    std::string host_port_;
    std::shared_ptr<SharedTimeout> shared_timeout_ = std::make_shared<SharedTimeout>();
    std::unique_ptr<RemoteSink> first_;
    RequestRelay relay_;
};

}  // namespace memreel::net
