#pragma once

#include <algorithm>
#include <future>

#include "collector/rings/shared_rings.hpp"
#include "model/ids.hpp"

namespace memreel::collector {

// Follows one figure, such as the live bytes, and says when it has risen far enough above what the file has
// seen.
//
// A step is a thirty-second of the rise so far, so a spike costs a number of writes that grows only with the
// logarithm of its height. A heap that goes up and down below its recent top costs none.
class Rise {
public:
    // Returns whether the figure should be written now. Times are microseconds.
    bool observe(Ticks now, uint64_t bytes);
    uint64_t step() const;
    // How much more the figure may rise until the next write.
    uint64_t headroom() const { return written_ + step() - std::min(written_, latest_); }

private:
    uint64_t base_ = 0;     // where the rise began
    uint64_t written_ = 0;  // the recent top, which the file has
    uint64_t latest_ = 0;
    Ticks calm_since_ = 0;
    uint64_t calm_top_ = 0;
};

// The collector's side of ring::SpikeWatch. In each turn: begin_turn(), a round, is_rising(), a write to the
// file and expect() if so, and answer().
//
// No thread should wait long for a slow disk, nor run far ahead of it. So while a write is late, the program
// is let go in small steps, with a short wait after each.
class SpikeGuard {
public:
    // With `may_pause` off, threads wake the collector but never wait for it.
    SpikeGuard(const SharedRings& rings, bool may_pause)
        : watch_(rings.control().spike), may_pause_(may_pause) {}
    SpikeGuard(const SpikeGuard&) = delete;
    SpikeGuard& operator=(const SpikeGuard&) = delete;
    ~SpikeGuard() { stop(); }

    // For a spike that comes before the first turn. Call it before the recorder gets the memory.
    static void arm_at_start(const SharedRings& rings, bool may_pause);

    void begin_turn() { level_ = watch_.level; }
    bool is_rising(Ticks now, uint64_t live_bytes, uint64_t resident_bytes);
    void expect(std::future<void> written);
    void answer();
    // A thread has passed the mark since.
    bool is_alarmed() const { return watch_.level >= watch_.wake_at; }
    // Lets the threads go for good.
    void stop() { set_marks(ring::SpikeWatch::kOff, ring::SpikeWatch::kOff); }

private:
    void set_marks(int64_t wake_at, int64_t wait_at);

    ring::SpikeWatch& watch_;
    bool may_pause_;
    int64_t level_ = 0;
    Rise heap_, resident_;
    std::future<void> written_;  // valid while the last write is awaited
    bool is_late_ = false;
    // The threads' estimate drifts in some programs, as when one thread frees what another allocates. So each
    // alarm at which the heap has not grown doubles the distance of the next, until it does grow.
    int false_alarms_ = 0;
    Ticks last_false_alarm_ = 0;
};

}  // namespace memreel::collector
