#pragma once

// What the recorder asks libc about the clock and about threads.

#include <atomic>

#include "recorder/attributes.hpp"

namespace memreel::recorder {

// To be called before a sandbox may forbid clock_gettime. Returns whether the clock would then stand still.
bool prepare_clock_for_sandbox();

inline constexpr char kMayHaveThreads = 0;
// Points to `__libc_single_threaded` once that is found. glibc has it from 2.32, and musl has none.
inline MEMREEL_HIDDEN constinit std::atomic<const char*> single_threaded_flag = &kMayHaveThreads;

// True only if the process is certain to have one thread.
MEMREEL_INLINE bool is_single_threaded() {
    return *single_threaded_flag.load(std::memory_order_relaxed) != 0;
}

// For writers that glibc does not count as threads: signal handlers, and tasks made by `clone`.
inline void expect_other_writers() {
    single_threaded_flag.store(&kMayHaveThreads, std::memory_order_relaxed);
}

}  // namespace memreel::recorder
