#include "collector/attach/borrowed_thread.hpp"

#include <cpuid.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "collector/proc.hpp"
#include "collector/snapshot/threads/thread_registers.hpp"
#include "ring/x86_64/borrowed_frame.hpp"

namespace memreel::collector {
namespace {

user_regs_struct registers_of(uint32_t thread) {
    user_regs_struct registers{};
    if (ptrace(PTRACE_GETREGS, thread, nullptr, &registers) != 0) throw Error("it has ended");
    return registers;
}

void set_registers(uint32_t thread, const user_regs_struct& registers) {
    if (ptrace(PTRACE_SETREGS, thread, nullptr, &registers) != 0) throw Error("it has ended");
}

bool is_in_call(const user_regs_struct& registers) { return static_cast<int64_t>(registers.orig_rax) >= 0; }

ring::Restart restart_of(const user_regs_struct& registers) {
    switch (is_in_call(registers) ? static_cast<int64_t>(registers.rax) : 0) {
        case kRestartSys: return ring::Restart::kUnlessHandlerInterrupts;
        case kRestartNoInterrupt: return ring::Restart::kAlways;
        case kRestartNoHandler:
        case kRestartBlock: return ring::Restart::kUnlessHandled;
        default: return ring::Restart::kNever;
    }
}

bool has_xsave() {
    std::array<unsigned, 4> features{};
    return __get_cpuid(1, features.data(), &features[1], &features[2], &features[3]) != 0 &&
           (features[2] & bit_OSXSAVE) != 0;
}

}  // namespace

uint32_t audit_architecture() { return AUDIT_ARCH_X86_64; }

std::vector<uint64_t> dwarf_registers_of(uint32_t thread) {
    const user_regs_struct r = registers_of(thread);
    return {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
            r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
}

bool is_waiting_in_call(uint32_t thread) {
    user_regs_struct registers{};
    return ptrace(PTRACE_GETREGS, thread, nullptr, &registers) == 0 &&
           restart_of(registers) != ring::Restart::kNever;
}

BorrowedThread::BorrowedThread(uint32_t thread, const TargetMemory& memory, uint64_t code,
                               ring::Errand errand)
    : memory_(memory) {
    user_regs_struct r = registers_of(thread);
    // In sigsuspend or ppoll, this is the mask from before the call, which sets its own again when restarted.
    if (ptrace(PTRACE_GETSIGMASK, thread, sizeof errand.signal_mask, &errand.signal_mask) != 0)
        throw errno_error("its signal mask cannot be read");
    errand.errand_mask =
        errand.signal_mask | std::strtoull(status_field(thread, "SigCgt").c_str(), nullptr, 16);
    errand.restart = restart_of(r);
    const bool waits = errand.restart != ring::Restart::kNever;
    const uint64_t call = static_cast<int64_t>(r.rax) == kRestartBlock ? SYS_restart_syscall : r.orig_rax;
    const uint64_t result = waits ? static_cast<uint64_t>(-EINTR) : r.rax;
    const ring::BorrowedFrame frame{
        .errand = errand,
        .has_xsave = has_xsave(),
        .is_in_call = is_in_call(r),
        .restart_call = static_cast<uint32_t>(call),
        .rax = result,
        .rcx = r.rcx,
        .others = {r.rbx, r.rdx, r.rsi, r.rdi, r.rbp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
        .flags = r.eflags,
        .rip = r.rip};
    frame_ = r.rsp - kRedZoneBytes - sizeof frame;
    memory.put(frame_, frame);

    r.rsp = frame_;
    r.rip = code;
    r.orig_rax = UINT64_MAX;
    set_registers(thread, r);
    // The errand blocks signals too, but one that is pending now would be handled before it gets that far.
    ptrace(PTRACE_SETSIGMASK, thread, sizeof errand.errand_mask, &errand.errand_mask);
}

uint64_t BorrowedThread::resumes_at() const {
    return memory_.get<uint64_t>(frame_ + offsetof(ring::BorrowedFrame, rip));
}

void BorrowedThread::resume_at(uint64_t address) const {
    memory_.put(frame_ + offsetof(ring::BorrowedFrame, rip), address);
}

void move_thread(uint32_t thread, uint64_t address) {
    user_regs_struct registers = registers_of(thread);
    registers.rip = address;
    set_registers(thread, registers);
}

}  // namespace memreel::collector
