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

// One errand. The borrowed thread goes back to the program when this is destroyed.
class Errand {
public:
    // Make it before the threads are stopped. Throws an Error if the process cannot run one.
    // If the recorder is not loaded, the thread loads it: from
    // memory, or from `recorder_path` in a process that has no /proc.
    Errand(const Target& target, ring::Task task, const std::string& recorder_path);

    // For the task's own fields.
    ring::Briefing& briefing() { return *briefing_; }

    // Borrows one of the stopped threads, and returns when it has done its task and waits. The other threads
    // stay stopped unless they seem to be in its way, and then `threads` is reset. Throws an Error if the
    // recorder cannot be loaded, or the thread does not answer.
    ring::Report run(std::optional<StoppedThreads>& threads, uint32_t thread);

    // After run().
    const BorrowedThread& thread() const { return *thread_; }

private:
    void await(int descriptor, std::optional<StoppedThreads>& threads, uint32_t thread) const;
    void send_briefing() const;

    const Target& target_;
    SessionSocket socket_;
    std::unique_ptr<ring::Briefing> briefing_ = std::make_unique<ring::Briefing>();
    bool sends_library_ = false;
    std::chrono::steady_clock::time_point began_;
    std::optional<BorrowedThread> thread_;
    Descriptor connection_;
};

}  // namespace memreel::collector
