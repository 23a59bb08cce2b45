#pragma once

// The collector's side of ring/errand.hpp.

#include <functional>
#include <memory>
#include <optional>

#include "collector/attach/borrowed_thread.hpp"
#include "collector/attach/target.hpp"
#include "collector/launch/handshake.hpp"
#include "collector/snapshot/threads/stopped_threads.hpp"

namespace memreel::collector {

// One errand. The borrowed thread goes back to the program when this is destroyed, which must not be
// while the others are stopped.
class Errand {
public:
    // Make it before the threads are stopped. Throws an Error if the process cannot run one.
    // If the recorder is not loaded, the thread loads it: from
    // memory, or from `recorder_path` in a process that has no /proc.
    Errand(const Target& target, ring::Task task, const std::string& recorder_path);

    // For the task's own fields.
    ring::Briefing& briefing() { return *briefing_; }

    // Borrows one of the stopped threads, and returns when it has done its task and waits. It returns nothing
    // if the other threads seem to be in its way: let them go, and call await_report(). Both throw an Error
    // if the recorder cannot be loaded, or the thread does not answer.
    std::optional<ring::Report> run(StoppedThreads& threads, uint32_t thread);
    ring::Report await_report();

    // After run().
    const BorrowedThread& thread() const { return *thread_; }

private:
    std::optional<ring::Report> converse(bool holds_others);
    bool await(int descriptor, bool holds_others) const;
    void send_briefing() const;

    const Target& target_;
    SessionSocket socket_;
    std::unique_ptr<ring::Briefing> briefing_ = std::make_unique<ring::Briefing>();
    bool sends_library_ = false;
    std::chrono::steady_clock::time_point began_;
    uint32_t thread_id_ = 0;
    std::optional<BorrowedThread> thread_;
    Descriptor connection_;
};

}  // namespace memreel::collector
