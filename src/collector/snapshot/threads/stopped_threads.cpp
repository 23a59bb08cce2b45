#include "collector/snapshot/threads/stopped_threads.hpp"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// A thread cannot stop while it waits for a disk, or for its vfork child.
constexpr auto kStopTimeout = std::chrono::seconds(2);
constexpr auto kBusyTimeout = std::chrono::milliseconds(20);
constexpr auto kStopPollPeriod = std::chrono::microseconds(50);
constexpr auto kMaxRunTime = std::chrono::microseconds(10000);
constexpr long kTraceOptions = PTRACE_O_TRACECLONE | PTRACE_O_TRACESYSGOOD;

// How often a thread has blocked, and then NUMBER ARGUMENT... STACK_POINTER INSTRUCTION_POINTER of the call
// that it is blocked in. Empty if it is running.
std::string fingerprint_of(uint32_t thread) {
    const std::string call = read_all(open_proc(thread, "syscall"));
    if (call.empty() || call.starts_with("running")) return {};
    return fmt::format("{} {}", status_field(thread, "voluntary_ctxt_switches"), call);
}

// Whether the thread is the one that the kernel would have woken for a signal that has a handler.
bool has_handler_due(uint32_t pid, uint32_t thread) {
    const uint64_t not_the_leaders = thread == pid ? UINT64_MAX : signals_in(pid, "SigBlk");
    const uint64_t pending = signals_in(thread, "SigPnd") | (signals_in(thread, "ShdPnd") & not_the_leaders);
    return pending != 0 && (pending & signals_in(thread, "SigCgt") & ~signals_in(thread, "SigBlk")) != 0;
}

bool has_ignored_signal_pending(uint32_t thread) {
    const uint64_t pending = signals_in(thread, "ShdPnd");
    return pending != 0 && (pending & ~signals_in(thread, "SigCgt")) != 0;
}

void put_addressees_last(std::vector<uint32_t>& threads, uint32_t pid) {
    const auto others =
        std::ranges::stable_partition(threads, [&](uint32_t id) { return id != pid; }).begin();
    if (others - threads.begin() > 1)
        std::stable_partition(threads.begin(), others,
                              [](uint32_t id) { return children_of_thread(id).empty(); });
}

}  // namespace

std::string name_of_thread(uint32_t thread) {
    return std::string(absl::StripSuffix(read_all(open_proc(thread, "comm")), "\n"));
}

void StoppedThreads::during(const StopPlan& plan, const std::function<void(StoppedThreads&)>& work) {
    run_as_tracer(plan.pid, [&] {
        const ProcShortage shortage;
        StoppedThreads threads(plan);
        shortage.check();
        work(threads);
    });
}

StoppedThreads::StoppedThreads(const StopPlan& plan) : plan_(plan), calls_(plan.finisher, plan.waits) {
    plan_.disk_patience = std::min<std::chrono::milliseconds>(plan.disk_patience, kStopTimeout);
    stop_new_threads();
    if (plan.waits != nullptr)
        std::erase_if(*plan.waits, [&](const auto& wait) { return !threads_.contains(wait.first); });
}

// A program may count on a signal that has come meanwhile to end a call.
StoppedThreads::~StoppedThreads() {
    for (const auto& [id, thread] : threads_) {
        if (thread.is_stopped && thread.unmended && has_handler_due(plan_.pid, id))
            thread.unmended->restore();
    }
}

// A thread may start another before it is seized. Those that cannot be seized may do so for ever.
void StoppedThreads::stop_new_threads() {
    while (seize_new_threads() && refused_ == 0) {
    }
    await_stops();
    while (refused_ == 0 && seize_new_threads()) await_stops();
}

// Returns whether there were any.
bool StoppedThreads::seize_new_threads() {
    static const bool kMayTrace = survives_call(SYS_ptrace);
    std::vector<uint32_t> ids = threads_of(plan_.pid);
    std::erase_if(ids, [&](uint32_t id) { return threads_.contains(id); });
    if (ids.empty()) return false;
    put_addressees_last(ids, plan_.pid);
    for (const uint32_t id : ids) threads_[id].context.id = id;
    if (kMayTrace) {
        const Unpreempted burst;
        for (const uint32_t id : ids) threads_[id].witness = StopWitness(id);
        for (const uint32_t id : ids)
            threads_[id].is_traced = ptrace(PTRACE_SEIZE, id, nullptr, kTraceOptions) == 0;
        plan_.last_check();
        for (const uint32_t id : ids) {
            if (threads_[id].is_traced) ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
        }
    }
    bool has_any = false;
    for (const uint32_t id : ids) {
        Thread& thread = threads_[id];
        // One that a traced thread has started is traced already, and stops by itself.
        const bool is_seized = thread.is_traced;
        thread.is_traced = is_seized || status_field(id, "TracerPid") == std::to_string(gettid());
        if (!is_seized && has_ended(id)) {
            threads_.erase(id);
            continue;
        }
        has_any = true;
        if (!thread.is_traced) leave_alone(thread);
    }
    return has_any;
}

// It asks for the registers rather than call waitpid, since the collector's main thread waits for the same
// process.
void StoppedThreads::await_stops() {
    const auto began = std::chrono::steady_clock::now();
    const auto is_overdue = [&](uint32_t id) {
        const auto waited = std::chrono::steady_clock::now() - began;
        return waited > kStopTimeout ||
               (waited > plan_.disk_patience && status_field(id, "State").starts_with('D'));
    };
    for (auto entry = threads_.begin(); entry != threads_.end();) {
        auto& [id, thread] = *entry;
        if (!thread.is_traced || thread.is_stopped) {
            ++entry;
        } else if (std::optional<ThreadRegisters> registers = ThreadRegisters::of(id)) {
            if (const std::optional<int> signal = mend_at_stop(thread, *registers)) {
                // It stops again before it runs any code, with no signal that the tracer would have to pass
                // on.
                ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
                ptrace(PTRACE_CONT, id, nullptr, *signal);
                continue;
            }
            thread.is_stopped = true;
            thread.context = registers->context();
            thread.context.name = name_of_thread(id);
        } else if (has_ended(id)) {
            entry = threads_.erase(entry);
        } else if (is_overdue(id)) {
            leave_alone(thread);
        } else {
            std::this_thread::sleep_for(kStopPollPeriod);
        }
    }
}

// Returns nothing if the thread may rest at this stop. Otherwise it is about to get the signal that is
// returned, or it has just started a thread, and that is 0.
std::optional<int> StoppedThreads::mend_at_stop(Thread& thread, ThreadRegisters& registers) {
    const uint32_t id = thread.context.id;
    siginfo_t cause{};
    const int signal =
        ptrace(PTRACE_GETSIGINFO, id, nullptr, &cause) == 0 && is_signal_stop(cause) ? cause.si_signo : 0;
    const bool has_handler = signal != 0 && (signals_in(id, "SigCgt") >> (signal - 1) & 1) != 0;
    if (cause.si_code == (SIGTRAP | PTRACE_EVENT_CLONE << 8)) return 0;
    if (!has_handler && !thread.enters_handler && registers.system_call() >= 0 &&
        thread.witness.confirms_call(id, registers)) {
        if (const ThreadRegisters before = registers; calls_.mend(id, registers)) thread.unmended = before;
    }
    if (signal == 0) return std::nullopt;
    if (has_handler) {
        if (thread.unmended) std::exchange(thread.unmended, std::nullopt)->restore();
        thread.enters_handler = true;
    } else {
        gets_ignored_signals_ = true;
    }
    return signal;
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

void StoppedThreads::run_for(std::span<const uint32_t> ids, std::chrono::microseconds time) {
    const auto resume = [&](uint32_t id, int signal) {
        threads_[id] = {.context = {id}, .is_traced = true};
        ptrace(PTRACE_CONT, id, nullptr, signal);
    };
    for (const uint32_t id : ids) resume(id, 0);
    const auto end = std::chrono::steady_clock::now() + time;
    while (std::this_thread::sleep_for(kStopPollPeriod), std::chrono::steady_clock::now() < end) {
        for (const uint32_t id : ids) {
            if (std::optional<ThreadRegisters> registers = ThreadRegisters::of(id))
                resume(id, mend_at_stop(threads_[id], *registers).value_or(0));
        }
    }
    // One that has stopped would keep the request, and stop again as soon as it is resumed.
    for (const uint32_t id : ids) {
        threads_[id].witness = StopWitness(id);
        if (!ThreadRegisters::of(id)) ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
    }
    await_stops();
}

bool StoppedThreads::run_until_none(const std::function<bool(const ThreadContext&)>& is_busy) {
    const auto deadline = std::chrono::steady_clock::now() + kBusyTimeout;
    while (true) {
        std::vector<uint32_t> busy;
        std::map<uint32_t, std::vector<uint64_t>> registers;
        for (const auto& [id, thread] : threads_) {
            if (!thread.is_stopped || !is_busy(thread.context)) continue;
            busy.push_back(id);
            registers[id] = thread.context.registers;
        }
        if (busy.empty()) return run_time_ = {}, true;
        if (std::chrono::steady_clock::now() > deadline) return false;
        run_time_ = std::clamp(run_time_, kStopPollPeriod, kMaxRunTime);
        if (busy.size() > 1 && (gets_ignored_signals_ || has_ignored_signal_pending(busy.front()))) {
            for (const uint32_t& id : busy) {
                if (threads_.contains(id)) run_for({&id, 1}, run_time_ / busy.size());
            }
        } else {
            run_for(busy, run_time_);
        }
        // A thread may not have been given a processor, or be in a fork, which starts anew after each stop.
        const auto has_stood_still = [&](const auto& before) {
            const auto now = threads_.find(before.first);
            return now != threads_.end() && now->second.context.registers == before.second;
        };
        if (std::ranges::any_of(registers, has_stood_still)) run_time_ *= 4;
        // One of them may have come as far as to start a thread.
        stop_new_threads();
    }
}

void StoppedThreads::let_go(uint32_t id) {
    ptrace(PTRACE_DETACH, id, nullptr, 0);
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
