// Calls that could fail, or go wrong, only because of what the recorder has or assumes.

#include <sched.h>

#include <cstdarg>

#include "recorder/linking/next.hpp"
#include "recorder/session/locked_memory.hpp"
#include "recorder/session/reentrancy_guard.hpp"

using namespace memreel::recorder;

namespace {

constinit Next<int(int (*)(void*), void*, int, void*, pid_t*, void*, pid_t*)> next_clone{"clone"};

// A forked child may inherit the loader's lock held.
[[gnu::constructor]] void look_up_early() { next_clone.get(); }

}  // namespace

extern "C" {

MEMREEL_EXPORT int mlockall(int flags) noexcept {
    const long result = lock_programs_memory(flags);
    return result < 0 ? errno = static_cast<int>(-result), -1 : 0;
}

MEMREEL_EXPORT int clone(int (*run)(void*), void* stack, int flags, void* argument, ...) noexcept {
    va_list list;
    va_start(list, argument);
    auto* parent_id = va_arg(list, pid_t*);
    void* storage = va_arg(list, void*);
    auto* child_id = va_arg(list, pid_t*);
    va_end(list);
    // Such a child runs beside its parent in the same memory, and libc does not count it as a thread.
    if ((flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM) {
        expect_other_writers();
        if ((flags & CLONE_SETTLS) == 0) share_thread_storage();
    }
    return next_clone(run, stack, flags, argument, parent_id, storage, child_id);
}

// For a program that ends and resumes its own recording, and for whoever makes it do so.
MEMREEL_EXPORT int memreel_session_end() {
    return local.activity == Activity::kProgram && session.end(memreel::ring::Departure::kAsked);
}

MEMREEL_EXPORT int memreel_session_begin() { return local.activity == Activity::kProgram && session.begin(); }

}  // extern "C"
