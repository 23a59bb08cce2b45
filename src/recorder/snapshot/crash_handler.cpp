// With `--snapshot crash`, a handler stands in for the default action of each signal that a crash sends. It
// asks for a snapshot, and then lets the signal do what it would have done.
//
// Runtimes install handlers of their own only where they find the default action, and crash handlers put it
// back before they raise the signal again. So to the program this handler is the default action.

#include "recorder/snapshot/crash_handler.hpp"

#include <algorithm>

#include "recorder/linking/next.hpp"
#include "recorder/session/reentrancy_guard.hpp"
#include "recorder/snapshot/snapshot_request.hpp"

using namespace memreel::recorder;

namespace {

constexpr std::array kCrashSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

constinit Next<int(int, const struct sigaction*, struct sigaction*)> next_sigaction{"sigaction"};
constinit Next<sighandler_t(int, sighandler_t)> next_signal{"signal"};
// What `signal` stands for in strict ISO C.
constinit Next<sighandler_t(int, sighandler_t)> next_sysv_signal{"__sysv_signal"};
bool watches_crashes = false;

void on_crash(int number, siginfo_t* cause, void*) {
    // The kernel has put the registers on the stack, above this frame.
    { const PendingSnapshot snapshot(memreel::ring::SnapshotCause::kCrash, program_stack_pointer()); }
    const struct sigaction default_action {};
    next_sigaction(number, &default_action, nullptr);
    // It is delivered when this handler returns, so a core dump shows the crash and not the handler.
    const long process = system_call(SYS_getpid);
    const long thread = system_call(SYS_gettid);
    if (system_call(SYS_rt_tgsigqueueinfo, process, thread, number, cause) != 0)
        system_call(SYS_tgkill, process, thread, number);
}

bool is_ours(sighandler_t handler) {
    return reinterpret_cast<uint64_t>(handler) == reinterpret_cast<uint64_t>(&on_crash);
}

void stand_in_for_default(int number) {
    if (!watches_crashes || std::ranges::count(kCrashSignals, number) == 0) return;
    struct sigaction action {};
    if (next_sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    next_sigaction(number, &action, nullptr);
}

sighandler_t after_signal(int number, sighandler_t old) {
    stand_in_for_default(number);
    return is_ours(old) ? SIG_DFL : old;
}

[[gnu::constructor]] void prepare_for_crashes() {
    // Signal handlers call these, and must not be the first to look them up.
    [](auto&... functions) { (functions.get(), ...); }(next_sigaction, next_signal, next_sysv_signal);
    watch_crashes();
}

}  // namespace

void memreel::recorder::watch_crashes() {
    const ReentrancyGuard guard;
    watches_crashes = guard && session.control() != nullptr &&
                      session.control()->snapshots.wants(memreel::ring::SnapshotCause::kCrash);
    for (const int number : kCrashSignals) stand_in_for_default(number);
}

void memreel::recorder::stop_watching_crashes() {
    if (!std::exchange(watches_crashes, false)) return;
    for (const int number : kCrashSignals) {
        const struct sigaction default_action {};
        if (struct sigaction now{}; next_sigaction(number, nullptr, &now) == 0 && is_ours(now.sa_handler))
            next_sigaction(number, &default_action, nullptr);
    }
}

extern "C" {

MEMREEL_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* old) noexcept {
    const int result = next_sigaction(number, action, old);
    if (result != 0) return result;
    if (old != nullptr && is_ours(old->sa_handler)) *old = {};
    stand_in_for_default(number);
    return 0;
}

MEMREEL_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
    return after_signal(number, next_signal(number, handler));
}

MEMREEL_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
    return after_signal(number, next_sysv_signal(number, handler));
}

}  // extern "C"
