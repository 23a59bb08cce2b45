// What borrowing a thread takes on every processor.

#include "collector/attach/borrowed_thread.hpp"

#include <sys/syscall.h>

#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

ring::Restart restart_of(const ThreadRegisters& registers) {
    switch (registers.system_call() >= 0 ? registers.result() : 0) {
        case kRestartSys: return ring::Restart::kUnlessHandlerInterrupts;
        case kRestartNoInterrupt: return ring::Restart::kAlways;
        case kRestartNoHandler:
        case kRestartBlock: return ring::Restart::kUnlessHandled;
        default: return ring::Restart::kNever;
    }
}

}  // namespace

ThreadRegisters registers_of_stopped(uint32_t thread) {
    const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread);
    if (!registers) throw Error("it has ended");
    return *registers;
}

bool is_waiting_in_call(uint32_t thread) {
    const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread);
    return registers && restart_of(*registers) != ring::Restart::kNever;
}

ring::Errand BorrowedThread::errand_for(uint32_t thread, const ThreadRegisters& registers,
                                        ring::Errand errand) {
    // In sigsuspend or ppoll, this is the mask from before the call, which sets its own again when restarted.
    if (ptrace(PTRACE_GETSIGMASK, thread, sizeof errand.signal_mask, &errand.signal_mask) != 0)
        throw errno_error("its signal mask cannot be read");
    errand.errand_mask =
        errand.signal_mask | std::strtoull(status_field(thread, "SigCgt").c_str(), nullptr, 16);
    errand.restart = restart_of(registers);
    return errand;
}

uint32_t BorrowedThread::restart_call_of(const ThreadRegisters& registers) {
    return registers.result() == kRestartBlock ? SYS_restart_syscall : registers.system_call();
}

// The errand blocks signals too, but one that is pending now would be handled before it gets that far.
void BorrowedThread::block_for_errand(uint32_t thread, const ring::Errand& errand) {
    ptrace(PTRACE_SETSIGMASK, thread, sizeof errand.errand_mask, &errand.errand_mask);
}

}  // namespace memreel::collector
