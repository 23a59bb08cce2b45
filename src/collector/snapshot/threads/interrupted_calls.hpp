#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "collector/snapshot/threads/thread_registers.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// Where a process has the code of ring/transfer_finisher.hpp.
struct Finisher {
    Range code;
    uint64_t entry = 0;
    // The address of a byte that is not 0 if a seccomp filter forbids getsockopt, or 0.
    uint64_t forbids_socket_options = 0;
};

// What earlier stops have done to a thread's wait with a timeout.
struct RestartedWait {
    std::vector<uint64_t> registers;  // at the latest of them
    // Once the wait has been moved into the finisher: when, and the stack pointer before that.
    std::optional<std::chrono::steady_clock::time_point> moved_at;
    uint64_t stack_pointer = 0;
};
using RestartedWaits = std::map<uint32_t, RestartedWait>;

// A stop acts on a blocked system call like a signal. Most calls restart by themselves, and this mends the
// others, in a way that holds even if memreel is killed afterwards:
//
// - A write to a pipe, and any call that transfers in steps, returns the part that it has done. The thread is
//   sent through the finisher, which does the rest.
// - epoll_wait and a few others return EINTR. They are made to restart, which starts their timeout anew.
//
// Frequent snapshots would thus keep a timeout from ever passing. From outside, a wait cannot be told from a
// later one with the same arguments. So one that seems to come up again is moved into the finisher. A thread
// that is found there is certainly still in that wait, which is ended once its time is up.
class InterruptedCalls {
public:
    // `waits` is null unless the process is stopped again and again.
    InterruptedCalls(const Finisher& finisher, RestartedWaits* waits) : finisher_(finisher), waits_(waits) {}

    // For a thread that has stopped on its way out of a system call. Returns true if a signal handler that
    // runs next will no longer end the call, as it should. ThreadRegisters::restore() then undoes that.
    bool mend(uint32_t thread, ThreadRegisters& registers);

private:
    bool mend_wait(uint32_t thread, ThreadRegisters& registers);
    bool mend_transfer(uint32_t thread, ThreadRegisters& registers);
    bool is_in_finisher(uint32_t thread, const ThreadRegisters& registers) const;
    bool has_finisher(uint32_t thread) const;
    bool may_ask_socket(uint32_t thread) const;

    Finisher finisher_;
    RestartedWaits* waits_;
};

}  // namespace memreel::collector
