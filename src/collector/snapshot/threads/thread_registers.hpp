#pragma once

// What stopping a thread needs to know of the processor. Each has a folder that implements this.

#include <sys/ptrace.h>
#include <sys/user.h>

#include <csignal>
#include <optional>

#include "collector/snapshot/threads/thread_context.hpp"

namespace memreel::collector {

// A function may use this much below its stack pointer. On AArch64 only Go does, and less of it.
inline constexpr uint64_t kRedZoneBytes = 128;

// What an interrupted system call returns inside the kernel.
enum KernelRestart : int64_t {
    kRestartSys = -512,
    kRestartNoInterrupt = -513,
    kRestartNoHandler = -514,  // restart the call, unless a signal handler runs, which makes it EINTR
    kRestartBlock = -516,      // by restart_syscall, which knows how much of a timeout is left
};

// These take what PTRACE_GETSIGINFO gives for a stopped thread.
inline bool is_system_call_stop(const siginfo_t& cause) {
    return cause.si_signo == SIGTRAP && cause.si_code == (SIGTRAP | 0x80);
}
inline bool is_signal_stop(const siginfo_t& cause) {
    return cause.si_code >> 8 != PTRACE_EVENT_STOP && !is_system_call_stop(cause);
}

// The registers of a thread that ptrace has stopped. Only its tracer may use this.
class ThreadRegisters {
public:
    // Nothing unless the thread has stopped.
    static std::optional<ThreadRegisters> of(uint32_t thread);

    ThreadContext context() const;
    uint64_t instruction_pointer() const;
    const user_regs_struct& values() const { return values_; }

    // The system call that the thread was leaving, or -1.
    int64_t system_call() const { return system_call_; }
    uint64_t argument(size_t index) const;
    // A KernelRestart if the call is not over.
    int64_t result() const { return result_; }

    // These change the thread, unless they find that they cannot.
    // The call has failed with EINTR, and is made again. Returns true if that holds even after a signal
    // handler, which would have ended it.
    bool restart_call();
    // The thread leaves its system call through the recorder's transfer finisher, at `address`.
    // `task` is a ring::FinisherTask.
    void return_through(uint64_t address, uint64_t task);
    void set_result(int64_t result);
    // Gives the thread these registers again, which undoes the two above. It must not have run since.
    void restore() const;

private:
    explicit ThreadRegisters(uint32_t thread) : thread_(thread) {}

    uint32_t thread_;
    user_regs_struct values_{};
    int64_t system_call_ = -1;
    int64_t result_ = 0;
};

// Looks at a thread that is traced, before it is asked to stop. A thread that has just come back from a
// signal handler has the registers of one that is leaving the interrupted call, and on AArch64 the kernel
// does not tell the two apart.
class StopWitness {
public:
    StopWitness() = default;
    explicit StopWitness(uint32_t thread);

    // Whether the thread was really in the system call that its registers show.
    bool confirms_call(uint32_t thread, const ThreadRegisters& registers) const;

private:
    [[maybe_unused]] uint64_t blocked_stack_pointer_ = 0;  // 0 if it was running
    [[maybe_unused]] uint64_t signal_mask_ = 0;            // of one that was running
};

}  // namespace memreel::collector
