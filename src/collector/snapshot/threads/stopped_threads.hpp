#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "collector/snapshot/threads/thread_registers.hpp"

namespace memreel::collector {

// The waits with a timeout that earlier stops have restarted, by thread.
struct RestartedWait {
    ThreadContext context;
    std::string fingerprint;  // the thread has not left the wait while this stays the same
};
using RestartedWaits = std::map<uint32_t, RestartedWait>;

// Stops all threads of a process with ptrace, and lets them go on so that the program cannot tell.
//
// A stop acts on a blocked system call like a signal. Most calls restart by themselves, but not these:
//
// - epoll_wait and a few others return EINTR. They are made to restart, which starts their timeout anew.
// Frequent
//   snapshots would then keep the timeout from ever passing, so a thread that is still in such a wait is left
//   alone the next time: its registers are known. all_stood_still() tells whether it woke meanwhile.
// - A write to a pipe or socket returns the part that it has done. The thread is sent through code in the
//   recorder that does the rest.
//
// Both are arranged as soon as a thread has stopped, so they hold even if memreel is killed.
//
// A signal that the program ignores, as most do SIGCHLD, is not dropped while the thread that it is addressed
// to is traced. If that thread is stopped, it wakes another, whose epoll_wait returns EINTR unless it is
// traced too. So all threads are traced before the first is stopped, and the likely addressees are let go
// first.
//
// Use this on a thread that ends afterwards. Only the tracer's end frees a thread that never stopped, or that
// was killed meanwhile.
class StoppedThreads {
public:
    // It gives up sooner on a thread that has waited `disk_patience` for a disk or for a child of vfork.
    StoppedThreads(uint32_t pid, uint64_t transfer_finisher, RestartedWaits& waits,
                   std::chrono::milliseconds disk_patience = std::chrono::milliseconds::max());
    StoppedThreads(const StoppedThreads&) = delete;
    StoppedThreads& operator=(const StoppedThreads&) = delete;
    ~StoppedThreads();

    // Lets each thread for which `is_busy` holds run a little, until none is. False if that takes too long.
    bool run_until_none(const std::function<bool(const ThreadContext&)>& is_busy);

    // Lets one go on for good, while the others stay.
    void let_go(uint32_t id);
    // Whether the thread is about to handle a signal.
    bool has_signal(uint32_t id) const { return threads_.at(id).signal != 0; }

    std::vector<ThreadContext> contexts() const;
    // The threads that ptrace has refused to stop, as it does those that a debugger has.
    size_t refused() const { return refused_; }
    bool all_stood_still() const;

private:
    struct Thread {
        ThreadContext context;
        bool is_traced = false;
        bool is_stopped = false;
        int signal = 0;           // that it was about to get
        std::string fingerprint;  // of one that is not stopped; empty if it was running
        StopWitness witness;
    };

    void stop_new_threads();
    void seize(uint32_t id);
    void await_stops();
    void note_stop(Thread& thread, ThreadRegisters registers);
    void leave_alone(Thread& thread);

    uint32_t pid_;
    uint64_t transfer_finisher_;
    RestartedWaits& waits_;
    std::chrono::milliseconds disk_patience_;
    std::map<uint32_t, Thread> threads_;
    size_t refused_ = 0;
    std::chrono::microseconds run_time_{};  // that run_until_none gives busy threads
};

std::string name_of_thread(uint32_t thread);
// From the memory of a thread that the caller has stopped; 0 if it cannot be read.
uint8_t peek_byte(uint32_t thread, uint64_t address);

}  // namespace memreel::collector
