#include "collector/snapshot/threads/aarch64/stopped_call.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <sstream>
#include <thread>

#include "collector/patch/a64/instructions.hpp"
#include "collector/proc.hpp"
#include "collector/snapshot/threads/thread_registers.hpp"
#include "collector/snapshot/threads/tracing.hpp"

namespace memreel::collector::aarch64 {
namespace {

// Each signal that the program ignores takes a step of its own, and they may never cease.
constexpr int kMaxSteps = 8;
constexpr auto kStepTimeout = std::chrono::seconds(2);
constexpr auto kStepPollPeriod = std::chrono::microseconds(10);

// These return EINTR themselves, where others ask the kernel for a restart.
constexpr auto kUnrestartedCalls =
    std::to_array<uint64_t>({SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop,
                             SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter});
// These do so on a socket that has a timeout.
constexpr auto kSocketCalls =
    std::to_array<uint64_t>({SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_preadv2, SYS_pwritev2,
                             SYS_recvfrom, SYS_sendto, SYS_recvmsg, SYS_sendmsg, SYS_recvmmsg, SYS_sendmmsg,
                             SYS_accept, SYS_accept4, SYS_connect, SYS_sendfile, SYS_splice});

int64_t restart_of_futex(uint64_t operation, bool has_timeout) {
    switch (static_cast<int>(operation) & FUTEX_CMD_MASK) {
        case FUTEX_WAIT: return has_timeout ? kRestartBlock : kRestartSys;
        // Its deadline is absolute, so making the call again does what restart_syscall would.
        case FUTEX_WAIT_BITSET: return has_timeout ? kRestartNoHandler : kRestartSys;
        case FUTEX_LOCK_PI:
        case FUTEX_WAIT_REQUEUE_PI: return kRestartNoInterrupt;
        default: return 0;
    }
}

std::optional<siginfo_t> cause_of_stop(uint32_t thread) {
    siginfo_t cause{};
    return ptrace(PTRACE_GETSIGINFO, thread, nullptr, &cause) == 0 ? std::optional(cause) : std::nullopt;
}

std::optional<siginfo_t> await_stop(uint32_t thread) {
    const auto deadline = std::chrono::steady_clock::now() + kStepTimeout;
    std::this_thread::yield();
    std::optional<siginfo_t> cause;
    while (!(cause = cause_of_stop(thread)) && std::chrono::steady_clock::now() < deadline &&
           status_of(thread).value_or(ProcessStatus{.state = 'Z'}).state != 'Z')
        std::this_thread::sleep_for(kStepPollPeriod);
    return cause;
}

}  // namespace

size_t get_register_set(uint32_t thread, int type, void* out, size_t size) {
    iovec buffer{out, size};
    return ptrace(PTRACE_GETREGSET, thread, type, &buffer) == 0 ? buffer.iov_len : 0;
}

size_t set_register_set(uint32_t thread, int type, const void* bytes, size_t size) {
    iovec buffer{const_cast<void*>(bytes), size};
    return ptrace(PTRACE_SETREGSET, thread, type, &buffer) == 0 ? buffer.iov_len : 0;
}

bool set_registers(uint32_t thread, const user_regs_struct& registers) {
    return set_register_set(thread, NT_PRSTATUS, &registers, sizeof registers) != 0;
}

void redirect(user_regs_struct& registers, uint64_t address) {
    constexpr uint64_t kBranchType = 3 << 10;
    registers.pc = address;
    registers.pstate &= ~kBranchType;
}

std::optional<uint32_t> peek_instruction(uint32_t thread, uint64_t address) {
    // A whole word might reach into the next page.
    errno = 0;
    const auto word = static_cast<uint64_t>(ptrace(PTRACE_PEEKDATA, thread, address & -uint64_t{8}, nullptr));
    return errno == 0 ? std::optional(static_cast<uint32_t>(word >> (address & 4) * 8)) : std::nullopt;
}

bool is_in_system_call_stop(uint32_t thread) {
    const std::optional<siginfo_t> cause = cause_of_stop(thread);
    return cause && is_system_call_stop(*cause);
}

bool has_guarded_control_stack(uint32_t thread) {
    constexpr int kRegisterSet = 0x410;  // NT_ARM_GCS
    // The features that are on, those that are locked, and the pointer.
    std::array<uint64_t, 3> state{};
    return get_register_set(thread, kRegisterSet, state.data(), sizeof state) != 0 && (state[0] & 1) != 0;
}

bool can_jump_back(uint32_t thread, const user_regs_struct& registers) {
    return registers.sp % 16 == 0 && !has_guarded_control_stack(thread) &&
           a64::leaves_x17_unused(registers.pc, [&](uint64_t at) { return peek_instruction(thread, at); });
}

int64_t restart_of_call(const user_regs_struct& registers) {
    const uint64_t call = registers.regs[kCallNumberRegister];
    if (std::ranges::count(kUnrestartedCalls, call) != 0) return kRestartNoHandler;
    if (std::ranges::count(kSocketCalls, call) != 0) return kRestartSys;
    switch (call) {
        case SYS_futex: return restart_of_futex(registers.regs[1], registers.regs[3] != 0);
        case SYS_clock_nanosleep:
            return (registers.regs[1] & TIMER_ABSTIME) != 0 ? kRestartNoHandler : kRestartBlock;
        case SYS_nanosleep:
        case SYS_restart_syscall: return kRestartBlock;
        case SYS_ppoll:
        case SYS_pselect6:
        case SYS_rt_sigsuspend:
        case SYS_msgrcv:
        case SYS_msgsnd:
        case SYS_io_pgetevents: return kRestartNoHandler;
        case SYS_wait4:
        case SYS_waitid:
        case SYS_openat:
        case SYS_flock:
        case SYS_ioctl:
        case SYS_mq_timedreceive:
        case SYS_mq_timedsend:
        case SYS_tee:
        case SYS_vmsplice: return kRestartSys;
        case SYS_fcntl:
            return registers.regs[1] == F_SETLKW || registers.regs[1] == F_OFD_SETLKW ? kRestartSys
                                                                                      : int64_t{0};
        default: return 0;
    }
}

bool fails_when_stopped(uint64_t call) {
    return std::ranges::count(kUnrestartedCalls, call) != 0 || std::ranges::count(kSocketCalls, call) != 0;
}

// The kernel keeps a copy, which /proc shows while the thread has a call's number. Nothing comes of that
// number if memreel dies before it has taken it back.
std::optional<uint64_t> read_first_argument(uint32_t thread) {
    const auto set_number = [&](int number) {
        return set_register_set(thread, NT_ARM_SYSTEM_CALL, &number, sizeof number) != 0;
    };
    if (!set_number(SYS_getpid)) return std::nullopt;
    std::istringstream fields(read_all(open_proc(thread, "syscall")));
    set_number(-1);
    int number = 0;
    uint64_t argument = 0;
    return fields >> number >> std::hex >> argument ? std::optional(argument) : std::nullopt;
}

int handled_signal_of(uint32_t thread) {
    const std::optional<siginfo_t> cause = cause_of_stop(thread);
    const bool is_handled =
        cause && is_signal_stop(*cause) && (signals_in(thread, "SigCgt") >> (cause->si_signo - 1) & 1) != 0;
    return is_handled ? cause->si_signo : 0;
}

bool step_to_system_call_stop(uint32_t thread) {
    std::optional<siginfo_t> cause = cause_of_stop(thread);
    for (int steps = 0; steps < kMaxSteps && cause && handled_signal_of(thread) == 0; ++steps) {
        const bool has_signal = is_signal_stop(*cause);
        if (!has_signal && cause->si_signo != SIGTRAP) return false;
        ptrace(PTRACE_SYSCALL, thread, nullptr, has_signal ? cause->si_signo : 0);
        cause = await_stop(thread);
        if (cause && is_system_call_stop(*cause)) return true;
    }
    return false;
}

void pass_on_signal(uint32_t thread) {
    const std::optional<siginfo_t> cause = cause_of_stop(thread);
    if (!cause || !is_signal_stop(*cause)) return;
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    ptrace(PTRACE_CONT, thread, nullptr, cause->si_signo);
    await_stop(thread);
}

}  // namespace memreel::collector::aarch64
