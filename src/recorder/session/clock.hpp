#pragma once

#include <atomic>

#include "recorder/system.hpp"

namespace memreel::recorder {

// Set once any thread has asked for reads of the time-stamp counter to fault (PR_SET_TSC). They then do so
// in that thread and those that it starts, even inside the vDSO's clock_gettime.
inline MEMREEL_HIDDEN constinit std::atomic<bool> counter_may_fault{false};

// ring::read_clock, which works in such a thread too.
uint64_t read_clock_safely(bool use_counter);

inline uint64_t monotonic_nanoseconds() { return read_clock_safely(false); }

}  // namespace memreel::recorder
