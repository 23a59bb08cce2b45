// The recording's side of messages.hpp.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "collector/control/messages.hpp"

namespace memreel::collector {

// A request whose client is waiting. All who work on it share it, and the last to let go sends the reply.
class PendingRequest {
public:
    PendingRequest(ControlRequest request, Descriptor connection)
        : request_(std::move(request)), connection_(std::move(connection)) {}
    PendingRequest(const PendingRequest&) = delete;
    PendingRequest& operator=(const PendingRequest&) = delete;
    ~PendingRequest();

    const ControlRequest& request() const { return request_; }
    // Any thread may call this.
    void add(ControlOutcome outcome);

private:
    ControlRequest request_;
    Descriptor connection_;
    std::mutex mutex_;
    ControlReply reply_;
};

// Takes requests for one recording. It is for the main thread, and never blocks.
class ControlServer {
public:
    explicit ControlServer(uint64_t recording);

    // Readable while next() has something to do.
    int descriptor() const { return epoll_.get(); }
    // Null if no whole request has come. After a kStop it takes no other, and holds that one until
    // answer_stop() or its own end.
    std::shared_ptr<PendingRequest> next();
    void answer_stop() { stop_.reset(); }

private:
    bool watch(const Descriptor& descriptor, uint32_t events);
    void accept_all();

    Descriptor socket_;
    Descriptor epoll_;
    std::map<int, Descriptor> connections_;  // that have sent nothing yet
    std::shared_ptr<PendingRequest> stop_;
};

}  // namespace memreel::collector
