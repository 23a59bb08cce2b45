#pragma once

#include <functional>
#include <map>
#include <optional>

#include "collector/launch/service_manager.hpp"
#include "collector/launch/signals.hpp"
#include "collector/tree/network_sockets.hpp"
#include "collector/tree/process_tree.hpp"
#include "collector/tree/recorder_loans.hpp"
#include "collector/tree/stray_finder.hpp"

namespace memreel::collector {

// The collector's main thread: admits new images, notices ended and stray processes, and passes signals on.
class Supervisor {
public:
    Supervisor(const RecordOptions& options, const SessionSocket& socket, Signals& signals,
               const NotifyRelay& relay, ProcessTree& tree, pid_t program);

    // Returns the program's status as wait() has it, once there is nothing left to record.
    int run();

    // These two take its place for a process that was attached to, which is no child of the collector.
    // Returns at a signal, after RecordOptions::attach_for, or once there is nothing left to record.
    void run_attached();
    // Runs `work` on another thread, and admits images until it is done. Throws what `work` throws.
    void serve_during(const std::function<void()>& work);
    // Turns away the processes that wait to be admitted, and all that come later.
    void refuse_all();

private:
    enum class Source : uint32_t { kSocket, kSignals, kRelay, kConnection, kProcess, kControl, kWork };

    void watch(int descriptor, Source source, uint32_t key);
    // Waits for at most one event, and for no longer than the next look at strays or namespaces allows.
    void serve_once(std::chrono::milliseconds timeout = StrayFinder::kPeriod);
    void handle(Source source, uint32_t key);
    void accept(int socket);
    std::vector<uint32_t> ancestors() const;
    void admit(Descriptor connection);
    void receive(Signals::Received signal);
    void serve_control();
    void stop();
    bool follows_children() const { return options_.follow_children && !is_stopped_; }
    void reap();
    void explain_wait() const;

    const RecordOptions& options_;
    const SessionSocket& socket_;
    Signals& signals_;
    const NotifyRelay& relay_;
    ProcessTree& tree_;
    pid_t program_;
    NetworkSockets networks_;
    RecorderLoans loans_;
    StrayFinder strays_;
    Descriptor epoll_;
    Descriptor spare_;  // given up to answer a process when no other descriptor is left
    std::map<int, Descriptor> connections_;
    std::optional<int> status_;
    bool is_stopped_ = false;  // by `memreel stop`: the program runs on unrecorded
    bool done_ = false;
};

}  // namespace memreel::collector
