// The ways in which a process exits. Each lets the collector look at the memory first.

#include <unistd.h>

#include <cstdlib>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/session/last_sample.hpp"
#include "recorder/session/reentrancy_guard.hpp"
#include "recorder/snapshot/snapshot_request.hpp"

using namespace memreel::recorder;

namespace {

constinit Next<void(int)> next_exit{"exit"};
// The frames of exit lie where the program's dead frames lay, and their gaps still have its old pointers. So
// a snapshot begins with the frame that called exit.
constinit thread_local uint64_t stack_at_exit = 0;
constinit thread_local int status_at_exit = 0;

void let_collector_look(std::optional<int> status, uint64_t stack_pointer) {
    const PendingSnapshot snapshot(memreel::ring::SnapshotCause::kExit, stack_pointer);
    wait_for_last_sample(status);
}

void after_destructors(std::optional<int> status) {
    if (stack_at_exit != 0) return let_collector_look(status.value_or(status_at_exit), stack_at_exit);
    const uint64_t here = program_stack_pointer();
    const uint64_t start = linkage().first_stack_pointer;
    const bool has_main_returned = start - here <= c_library().max_stack_without_main;
    let_collector_look(status, has_main_returned ? start : here);
}

[[noreturn]] MEMREEL_INLINE void exit_now(int status) {
    // After an attach, and in a static program, `exit` too ends here.
    const uint64_t here = program_stack_pointer();
    let_collector_look(status, stack_at_exit != 0 ? stack_at_exit : here);
    while (true) raw_system_call(SYS_exit_group, status);
}

[[gnu::constructor]] void watch_exit() {
    next_exit.get();
    if (const ReentrancyGuard guard; guard && !linkage().is_static)
        guard.call_allocator([] { return c_library().watch_exit(after_destructors); });
}

}  // namespace

extern "C" {

MEMREEL_EXPORT void exit(int status) noexcept {
    // A vfork child has its parent's thread storage.
    const uint64_t stack_pointer = program_stack_pointer();
    if (session.control() != nullptr && system_call(SYS_getpid) == session.pid()) {
        stack_at_exit = stack_pointer;
        status_at_exit = status;
    }
    next_exit(status);
    __builtin_unreachable();
}

MEMREEL_EXPORT void _exit(int status) { exit_now(status); }
MEMREEL_EXPORT void _Exit(int status) noexcept { exit_now(status); }

}  // extern "C"
