#pragma once

#include <algorithm>
#include <optional>

#include "collector/residency/scan_schedule.hpp"
#include "model/ids.hpp"

namespace memreel::collector {

// Decides from an image's activity when its events go to the file, and how long it can wait for a turn.
// Times are microseconds since the image began.
class TurnSchedule {
public:
    // A reader of a growing trace is never further behind than this.
    static constexpr Ticks kMaxUnflushedAge = 1'000'000;

    // Call once in each turn.
    void observe(Ticks now, Step step, uint64_t resident_bytes) {
        now_ = now;
        if (step != step_) last_event_ = now;
        if (step != step_ || resident_bytes != resident_bytes_) last_change_ = now;
        step_ = step;
        resident_bytes_ = resident_bytes;
    }

    // This turn found no event.
    bool is_quiet() const { return last_event_ != now_; }
    // Nothing has changed for so long that the image should give up what it can get again.
    bool is_dormant() const { return now_ - last_change_ >= kDormantAfter; }
    // Not at every lull, as many small chunks make a trace larger and slower to query.
    bool flush_is_due(Ticks unflushed_since) const {
        return unflushed_since + kMaxUnflushedAge < now_ || now_ - last_event_ >= kLull;
    }

    // The time until the next turn. The more `images` there are, the less often a quiet one is looked at, so
    // that all of them together cost about as much as a few. A new event still gets it a turn: see
    // WorkerPool.
    Ticks wait(bool has_unflushed, size_t images) const {
        const Ticks usual = Ticks{1000} * ScanSchedule::poll_milliseconds(now_);
        const Ticks shared = std::min<Ticks>(images * kWaitPerImage, now_ - last_change_);
        if (is_dormant()) return std::max(usual, images * kWaitPerDormantImage);
        // A process that a debugger has stopped is noticed in the first quiet turn, so that one comes soon.
        if (has_unflushed && !is_quiet()) return std::min(usual, kWaitAfterEvents);
        return std::max(usual, has_unflushed ? std::min(shared, kLull) : shared);
    }

private:
    static constexpr Ticks kLull = 250'000;
    static constexpr Ticks kDormantAfter = 1'000'000;
    static constexpr Ticks kWaitAfterEvents = 20'000;
    static constexpr Ticks kWaitPerImage = 4'000;
    static constexpr Ticks kWaitPerDormantImage = 8'000;

    Ticks now_ = 0;
    Ticks last_event_ = 0;
    Ticks last_change_ = 0;
    Step step_ = 0;
    uint64_t resident_bytes_ = 0;
};

}  // namespace memreel::collector
