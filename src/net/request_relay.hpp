#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "model/process.hpp"
#include "net/remote_sink.hpp"

namespace memreel::net {

// Passes on what a listener asks of a recording, such as a mark from the viewer, as `memreel mark` would.
// The connections of idle processes are never written to, so a thread of its own looks at them.
class RequestRelay {
public:
    // Returns the sink to write the process's trace to. The connection closes with it.
    std::unique_ptr<store::Sink> watch(std::unique_ptr<RemoteSink> sink, const Process& process);

private:
    struct Watched {
        std::weak_ptr<RemoteSink> sink;
        uint64_t recording = 0;
        uint64_t image = 0;
    };

    void run(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any stopping_;
    std::vector<Watched> watched_;
    std::jthread thread_;  // begins with the first sink, when the program has been started
};

}  // namespace memreel::net
