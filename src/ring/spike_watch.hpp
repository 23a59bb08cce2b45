#pragma once

#include <atomic>
#include <cstdint>

namespace memreel::ring {

// Keeps a growing heap from getting far ahead of the trace's file. A container's memory limit kills the
// collector together with the program, and what is still in the rings then is the spike that caused it.
//
// Threads add what they allocate and free to `level`, in large steps. It is an estimate that may drift, so
// only its change since the collector's last look means anything.
//
//   thread                                          collector
//   publishes records, adds to `level`              reads `level`, runs a round
//   level >= wake_at: rings the doorbell, goes on   if the heap has grown: writes the events to the file
//   level >= wait_at: sleeps on `answers`           sets both marks anew, ++answers, wakes the sleepers
//
// A thread thus waits only if the collector has fallen two steps behind, or for a block that is that large by
// itself. One that has waited in vain turns `wait_at` off, until the collector next sets it.
struct SpikeWatch {
    static constexpr int64_t kOff = INT64_MAX;
    static constexpr int64_t kSmallestStep = 512 << 10;

    std::atomic<int64_t> level{0};
    std::atomic<int64_t> wake_at{kOff};
    std::atomic<int64_t> wait_at{kOff};
    std::atomic<uint32_t> answers{0};  // a futex
    // Set by a thread before it reads `answers`, and taken by the collector after it has changed that.
    std::atomic<bool> has_sleepers{false};
};

}  // namespace memreel::ring
