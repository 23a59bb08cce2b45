// Start-up, fork, and the calls that outdate what threads have cached: unloading code and renaming a thread.

#include "recorder/hooks/process_hooks.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/patched/patched_modules.hpp"
#include "recorder/runtimes/perf_map.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/environment.hpp"
#include "recorder/session/reentrancy_guard.hpp"

using namespace memreel::recorder;

namespace {

constinit Next<int(void*)> next_dlclose{"dlclose"};
constinit Next<int(pthread_t, const char*)> next_setname{"pthread_setname_np"};
std::atomic<uint64_t> forks;

void before_fork() {
    if (const ReentrancyGuard guard; guard) {
        guard->ring.write(Kind::kFork, 0, local.fork_serial = ++forks);
        guard->ring.wake_collector();
    }
}

void in_parent() { local.fork_serial = 0; }

// The child connects at once rather than at its first allocation, by when it may have entered a sandbox.
void in_child() {
    if (const ReentrancyGuard guard; guard) note_stale_perf_map();
}

[[gnu::constructor]] void start() {
    next_dlclose.get();
    next_setname.get();
    // In case no library has come before this one.
    patch_new_modules();
    watch_process();
    // Only now, or the collector could take this for a process that lacks the recorder.
    if (const char* preload = find_variable(environ, memreel::ring::kPreloadVariable))
        LentRecorder::forget(const_cast<char*>(preload));
}

}  // namespace

void memreel::recorder::watch_process() {
    const ReentrancyGuard guard;
    if (!guard) return;
    has_unknown_filter();
    note_stale_perf_map();
    static constinit std::atomic<bool> follows_forks;
    if (!follows_forks.exchange(true))
        guard.call_allocator([] { return c_library().watch_forks(before_fork, in_parent, in_child); });
}

extern "C" {

// AddressSanitizer's runtime ends the program unless it is the first library.
MEMREEL_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }

// `free` notices unloads sooner, but not in a program that has its own.
MEMREEL_EXPORT int dlclose(void* handle) noexcept {
    // Before glibc 2.34 this is in libdl, and the next one in libpthread. A program may have neither.
    if (next_dlclose.get() == nullptr) return -1;
    const int result = next_dlclose(handle);
    if (const ReentrancyGuard guard; guard) session.sweep_modules(*guard);
    return result;
}

MEMREEL_EXPORT int pthread_setname_np(pthread_t thread, const char* name) noexcept {
    if (next_setname.get() == nullptr) return ENOSYS;
    const int result = next_setname(thread, name);
    session.names_changed();
    return result;
}

}  // extern "C"
