#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <span>

#include "collector/snapshot/threads/interrupted_calls.hpp"
#include "collector/snapshot/threads/tracing.hpp"

namespace memreel::collector {

struct StopPlan {
    uint32_t pid = 0;
    Finisher finisher;
    RestartedWaits* waits = nullptr;  // see InterruptedCalls
    // It gives up sooner on a thread that has waited this long for a disk or for a child of vfork.
    std::chrono::milliseconds disk_patience = std::chrono::milliseconds::max();
    // Called when threads have been seized, which does not disturb them yet. It may throw, to stop none.
    // It must be as quick as one system call: see below.
    std::function<void()> last_check = [] {};
};

// All threads of a process, stopped with ptrace in such a way that the program cannot tell. InterruptedCalls
// mends the system calls that they were in.
//
// That leaves signals which the program ignores, as most do SIGCHLD. The kernel drops one unless the thread
// that it is addressed to is traced: a child's parent, and otherwise the first thread. If that thread is also
// stopped, the signal wakes any other, whose epoll_wait then fails. So no thread may run untraced while an
// addressee is traced:
//
// - Threads are seized in one burst, the addressees last, and only then stopped. New ones are born stopped.
//   Nothing slow may come in between: a signal may wake a seized thread and be taken by another, and the
//   first then leaves its wait without a stop.
// - They are let go by the end of the tracer, which the kernel does in one step, the latest seized first.
//   PTRACE_DETACH would let the first ones get back into their waits while others are still traced.
// - A thread that run_until_none() lets run stays traced, and so stops at such a signal and is mended. But
//   not if a second thread takes the signal first, so in a process that gets any, they run one at a time.
class StoppedThreads {
public:
    // Stops the threads, runs `work` on their tracer, and lets them go. Throws what `work` throws.
    static void during(const StopPlan& plan, const std::function<void(StoppedThreads&)>& work);

    StoppedThreads(const StoppedThreads&) = delete;
    StoppedThreads& operator=(const StoppedThreads&) = delete;
    ~StoppedThreads();

    // Lets each thread for which `is_busy` holds run a little, until none is. False if that takes too long.
    bool run_until_none(const std::function<bool(const ThreadContext&)>& is_busy);

    // Lets one go ahead of the others. It must not get back to the program's code before they do.
    void let_go(uint32_t id);
    // Whether the thread is about to run a signal handler.
    bool has_signal(uint32_t id) const { return threads_.at(id).enters_handler; }

    std::vector<ThreadContext> contexts() const;
    // The threads that ptrace has refused to stop, as it does those that a debugger has.
    size_t refused() const { return refused_; }
    // Whether those have stayed in one system call all along.
    bool all_stood_still() const;

private:
    struct Thread {
        ThreadContext context;
        bool is_traced = false;
        bool is_stopped = false;
        bool enters_handler = false;
        std::string fingerprint;  // of one that is refused; empty if it was running
        StopWitness witness;
        std::optional<ThreadRegisters> unmended;  // to go back to if a handler is to end its call
    };

    explicit StoppedThreads(const StopPlan& plan);

    void stop_new_threads();
    bool seize_new_threads();
    void await_stops();
    std::optional<int> mend_at_stop(Thread& thread, ThreadRegisters& registers);
    void leave_alone(Thread& thread);
    void run_for(std::span<const uint32_t> ids, std::chrono::microseconds time);

    StopPlan plan_;
    InterruptedCalls calls_;
    std::map<uint32_t, Thread> threads_;
    size_t refused_ = 0;
    bool gets_ignored_signals_ = false;
    std::chrono::microseconds run_time_{};  // that run_until_none gives busy threads
};

std::string name_of_thread(uint32_t thread);

}  // namespace memreel::collector
