#include "collector/snapshot/threads/tracing.hpp"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// exec waits until the threads that it has ended are reaped, which for a traced one is the tracer's task. The
// tracer may meanwhile be waiting for that exec, in PTRACE_SEIZE. So another thread does this for it.
void reap_traced_threads(uint32_t pid) {
    for (const uint32_t thread : threads_of(pid)) {
        siginfo_t news{};
        if (thread != pid && waitid(P_PID, thread, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            news.si_pid != 0 && news.si_code != CLD_TRAPPED)
            waitid(P_PID, thread, &news, WEXITED | WNOHANG | __WALL);
    }
}

}  // namespace

void run_as_tracer(uint32_t pid, const std::function<void()>& work) {
    constexpr auto kReapingPeriod = std::chrono::milliseconds(50);
    constexpr auto kEndPollPeriod = std::chrono::microseconds(20);
    pid_t tracer = 0;
    std::future<void> result = std::async(std::launch::async, [&] {
        tracer = gettid();
        // The program stands still during its short sleeps, which the kernel would triple.
        prctl(PR_SET_TIMERSLACK, 1000);
        work();
    });
    while (result.wait_for(kReapingPeriod) != std::future_status::ready) reap_traced_threads(pid);
    // A join would return a little before the kernel lets the traced threads go.
    while (tgkill(getpid(), tracer, 0) == 0) std::this_thread::sleep_for(kEndPollPeriod);
    result.get();
}

std::optional<uint64_t> peek_word(uint32_t thread, uint64_t address) {
    errno = 0;
    const long word = ptrace(PTRACE_PEEKDATA, thread, address, nullptr);
    return errno == 0 ? std::optional<uint64_t>(word) : std::nullopt;
}

uint8_t peek_byte(uint32_t thread, uint64_t address) {
    return static_cast<uint8_t>(peek_word(thread, address).value_or(0));
}

uint64_t signals_in(uint32_t thread, std::string_view field) {
    return std::strtoull(status_field(thread, field).c_str(), nullptr, 16);
}

bool survives_call(long number) {
    if (status_field(getpid(), "Seccomp") != "2") return true;
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(number, -1L, 0L, 0L, 0L);
        _exit(0);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
}

Unpreempted::Unpreempted() {
    static const bool kMaySchedule = survives_call(SYS_sched_setscheduler);
    const sched_param lowest{.sched_priority = 1};
    is_raised_ = kMaySchedule && sched_getscheduler(0) == SCHED_OTHER &&
                 sched_setscheduler(0, SCHED_FIFO, &lowest) == 0;
}

Unpreempted::~Unpreempted() {
    const sched_param none{};
    if (is_raised_) sched_setscheduler(0, SCHED_OTHER, &none);
}

}  // namespace memreel::collector
