#include "collector/snapshot/threads/stopped_threads.hpp"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// A thread cannot stop while it waits for a disk, or for its vfork child.
constexpr auto kStopTimeout = std::chrono::seconds(2);
constexpr auto kBusyTimeout = std::chrono::milliseconds(20);
constexpr auto kStopPollPeriod = std::chrono::microseconds(20);
constexpr auto kMaxRunTime = std::chrono::microseconds(10000);
// The finisher and the loop that it calls lie within this distance of each other.
constexpr uint64_t kFinisherReach = 4096;

bool has_ended(uint32_t thread) {
    const std::string state = status_field(thread, "State");
    return state.empty() || state[0] == 'Z' || state[0] == 'X';
}

// NUMBER ARGUMENT... STACK_POINTER INSTRUCTION_POINTER, or empty if the thread is running.
std::string blocked_call_of(uint32_t thread) {
    const std::string call = read_all(open_proc(thread, "syscall"));
    return call.starts_with("running") ? "" : call;
}

// How often a thread has blocked, and where it is blocked now. `later` counts the times that are yet to come.
std::string fingerprint_of(uint32_t thread, uint64_t later = 0) {
    const std::string call = blocked_call_of(thread);
    if (call.empty()) return {};
    const uint64_t blocks =
        std::strtoull(status_field(thread, "voluntary_ctxt_switches").c_str(), nullptr, 10);
    return fmt::format("{} {}", blocks + later, call);
}

// A seccomp filter on memreel itself, such as systemd's @system-service, may kill for ptrace. A child finds
// out.
bool survives_ptrace() {
    if (status_field(getpid(), "Seccomp") != "2") return true;
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        ptrace(PTRACE_SEIZE, 0, nullptr, nullptr);
        _exit(0);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
}

bool waits_for_ever(const ThreadRegisters& registers) {
    const int64_t call = registers.system_call();
#ifdef SYS_epoll_wait
    if (call == SYS_epoll_wait) return static_cast<int>(registers.argument(3)) < 0;
#endif
    return (call == SYS_epoll_pwait && static_cast<int>(registers.argument(3)) < 0) ||
           (call == SYS_rt_sigtimedwait && registers.argument(2) == 0);
}

// These devices fill any buffer, unless a signal comes.
bool is_endless_device(uint32_t thread, uint64_t descriptor) {
    std::error_code ignored;
    const auto path = std::filesystem::read_symlink(
        fmt::format("/proc/{}/fd/{}", thread, static_cast<int>(descriptor)), ignored);
    return path == "/dev/urandom" || path == "/dev/random" || path == "/dev/zero";
}

// For the calls that block until all is transferred, unless a signal comes. Only the finisher can tell for
// those that take a list of buffers.
bool may_be_cut_short(uint32_t thread, const ThreadRegisters& registers) {
    if (registers.result() <= 0) return false;
    const auto is_below = [&](size_t size) {
        return static_cast<uint64_t>(registers.result()) < registers.argument(size);
    };
    const auto waits_for_all = [&](size_t flags) {
        return (registers.argument(flags) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    };
    switch (registers.system_call()) {
        case SYS_write:
        case SYS_sendto: return is_below(2);
        case SYS_writev:
        case SYS_sendmsg: return true;
        case SYS_sendfile: return is_below(3);
        case SYS_read: return is_below(2) && is_endless_device(thread, registers.argument(0));
        case SYS_getrandom: return is_below(1);
        case SYS_recvfrom: return waits_for_all(3) && is_below(2);
        case SYS_recvmsg: return waits_for_all(2);
        default: return false;
    }
}

}  // namespace

std::string name_of_thread(uint32_t thread) {
    return std::string(absl::StripSuffix(read_all(open_proc(thread, "comm")), "\n"));
}

uint8_t peek_byte(uint32_t thread, uint64_t address) {
    errno = 0;
    const long word = ptrace(PTRACE_PEEKDATA, thread, address, nullptr);
    return errno == 0 ? static_cast<uint8_t>(word) : 0;
}

StoppedThreads::StoppedThreads(uint32_t pid, uint64_t transfer_finisher, RestartedWaits& waits,
                               std::chrono::milliseconds disk_patience)
    : pid_(pid),
      transfer_finisher_(transfer_finisher),
      waits_(waits),
      disk_patience_(std::min<std::chrono::milliseconds>(disk_patience, kStopTimeout)) {
    // A thread may start another before it stops. Those that cannot be stopped may do so for ever.
    for (size_t known = SIZE_MAX; known != threads_.size() && (known == SIZE_MAX || refused_ == 0);) {
        known = threads_.size();
        stop_new_threads();
    }
    std::erase_if(waits_, [&](const auto& wait) { return !threads_.contains(wait.first); });
}

StoppedThreads::~StoppedThreads() {
    // Those that signals are addressed to go first: SIGCHLD to a child's parent, and the others to the
    // leader.
    std::vector<std::pair<int, uint32_t>> order;
    for (const auto& [id, thread] : threads_) {
        if (!thread.is_stopped) continue;
        const bool is_parent = threads_.size() > 1 && !children_of_thread(id).empty();
        order.emplace_back((is_parent ? 0 : 2) + (is_parent == (id == pid_) ? 1 : 0), id);
    }
    std::ranges::sort(order);
    for (const auto& [rank, id] : order) ptrace(PTRACE_DETACH, id, nullptr, threads_[id].signal);
}

void StoppedThreads::stop_new_threads() {
    for (const uint32_t id : threads_of(pid_)) {
        if (!threads_.contains(id)) seize(id);
    }
    for (const auto& [id, thread] : threads_) {
        if (thread.is_traced && !thread.is_stopped) ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
    }
    await_stops();
}

void StoppedThreads::seize(uint32_t id) {
    if (const auto wait = waits_.find(id); wait != waits_.end()) {
        if (wait->second.fingerprint == fingerprint_of(id)) {
            threads_[id] = {.context = wait->second.context, .fingerprint = wait->second.fingerprint};
            return;
        }
        waits_.erase(wait);
    }
    static const bool kMayTrace = survives_ptrace();
    if (kMayTrace && ptrace(PTRACE_SEIZE, id, nullptr, PTRACE_O_TRACESYSGOOD) == 0) {
        threads_[id] = {.context = {id}, .is_traced = true, .witness = StopWitness(id)};
    } else if (!has_ended(id)) {
        leave_alone(threads_[id] = {.context = {id}});
    }
}

// It asks for the registers rather than call waitpid, since the collector's main thread waits for the same
// process.
void StoppedThreads::await_stops() {
    const auto began = std::chrono::steady_clock::now();
    const auto is_overdue = [&](uint32_t id) {
        const auto waited = std::chrono::steady_clock::now() - began;
        return waited > kStopTimeout ||
               (waited > disk_patience_ && status_field(id, "State").starts_with('D'));
    };
    for (auto entry = threads_.begin(); entry != threads_.end();) {
        auto& [id, thread] = *entry;
        if (!thread.is_traced || thread.is_stopped) {
            ++entry;
        } else if (const std::optional<ThreadRegisters> registers = ThreadRegisters::of(id)) {
            note_stop(thread, *registers);
        } else if (has_ended(id)) {
            entry = threads_.erase(entry);
        } else if (is_overdue(id)) {
            leave_alone(thread);
        } else {
            std::this_thread::sleep_for(kStopPollPeriod);
        }
    }
}

void StoppedThreads::note_stop(Thread& thread, ThreadRegisters registers) {
    const uint32_t id = thread.context.id;
    const bool is_in_call = registers.system_call() >= 0 && thread.witness.confirms_call(id, registers);
    const bool was_interrupted =
        is_in_call && registers.result() == -EINTR && registers.system_call() != SYS_close;
    if (was_interrupted) {
        registers.restart_call();
    } else if (is_in_call && may_be_cut_short(id, registers) && transfer_finisher_ != 0 &&
               registers.instruction_pointer() - (transfer_finisher_ - kFinisherReach) > 2 * kFinisherReach) {
        registers.return_through(transfer_finisher_);
    }

    siginfo_t cause{};
    const bool has_signal = ptrace(PTRACE_GETSIGINFO, id, nullptr, &cause) == 0 && is_signal_stop(cause);
    thread = {registers.context(), true, true, has_signal ? cause.si_signo : 0};
    thread.context.name = name_of_thread(id);
    if (was_interrupted && !waits_for_ever(registers)) waits_[id] = {thread.context, fingerprint_of(id, 1)};
}

void StoppedThreads::leave_alone(Thread& thread) {
    const uint32_t id = thread.context.id;
    ++refused_;
    thread = {.context = {id, name_of_thread(id)}, .fingerprint = fingerprint_of(id)};
    const std::vector<std::string> fields = absl::StrSplit(thread.fingerprint, ' ');
    if (fields.size() < 4) return;
    for (size_t field = 2; field + 1 < fields.size(); ++field)
        thread.context.registers.push_back(std::strtoull(fields[field].c_str(), nullptr, 16));
    thread.context.stack_pointer = thread.context.registers.back() - kRedZoneBytes;
}

bool StoppedThreads::run_until_none(const std::function<bool(const ThreadContext&)>& is_busy) {
    const auto deadline = std::chrono::steady_clock::now() + kBusyTimeout;
    while (true) {
        std::map<uint32_t, std::vector<uint64_t>> busy;  // with their registers
        for (const auto& [id, thread] : threads_) {
            if (thread.is_stopped && is_busy(thread.context)) busy[id] = thread.context.registers;
        }
        if (busy.empty()) return run_time_ = {}, true;
        if (std::chrono::steady_clock::now() > deadline) return false;
        for (const auto& [id, registers] : busy) {
            threads_[id].is_stopped = false;
            ptrace(PTRACE_CONT, id, nullptr, threads_[id].signal);
        }
        run_time_ = std::clamp(run_time_, kStopPollPeriod, kMaxRunTime);
        std::this_thread::sleep_for(run_time_);
        // One that a signal has stopped would keep the request, and stop again as soon as it is resumed.
        for (const auto& [id, registers] : busy) {
            threads_[id].witness = StopWitness(id);
            if (!ThreadRegisters::of(id)) ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
        }
        await_stops();
        // A thread may not have been given a processor, or be in a fork, which starts anew after each stop.
        const auto has_stood_still = [&](const auto& before) {
            const auto now = threads_.find(before.first);
            return now != threads_.end() && now->second.context.registers == before.second;
        };
        if (std::ranges::any_of(busy, has_stood_still)) run_time_ *= 4;
        // One of them may have come as far as to start a thread.
        stop_new_threads();
    }
}

void StoppedThreads::let_go(uint32_t id) {
    ptrace(PTRACE_DETACH, id, nullptr, threads_.at(id).signal);
    threads_.erase(id);
}

std::vector<ThreadContext> StoppedThreads::contexts() const {
    std::vector<ThreadContext> contexts;
    contexts.reserve(threads_.size());
    for (const auto& [id, thread] : threads_) contexts.push_back(thread.context);
    return contexts;
}

bool StoppedThreads::all_stood_still() const {
    return std::ranges::all_of(threads_, [](const auto& entry) {
        const auto& [id, thread] = entry;
        return thread.is_stopped || (!thread.fingerprint.empty() && thread.fingerprint == fingerprint_of(id));
    });
}

}  // namespace memreel::collector
