#pragma once

#include <algorithm>

#include "model/ids.hpp"

namespace memreel::collector {

// Decides when the resident pages are worth a scan. Scans have an allowance of about 2% of the time so far,
// which goes first to marks and new peaks. A sampled recording is meant to cost less than that in all, so it
// has a fifth of the allowance for scans that no mark asks for. Times are microseconds since the image began.
class ScanSchedule {
public:
    struct State {
        Ticks now = 0;
        Step step = 0;
        uint64_t live_bytes = 0;
        uint64_t resident_bytes = 0;
        uint64_t marks = 0;
    };

    explicit ScanSchedule(bool is_sampled = false) : time_per_cost_(kTimePerCost * (is_sampled ? 5 : 1)) {}

    bool due(const State& state) const {
        if (state.marks != last_.marks && wants_mark(state)) return true;
        // The most valuable scan is the one just before memory falls, for which the program pauses. Where
        // such a pause is possible, this scan is taken only if the allowance would still cover that one too.
        if (!can_afford(state, is_brief(state) ? 2 : 1, time_per_cost_)) return false;
        if (is_new_peak(state)) return true;
        // Periodic scans leave half the allowance to peaks and marks, and thin out in a long run.
        const bool changed = state.step != last_.step || state.resident_bytes != last_.resident_bytes;
        const Ticks period =
            std::max(std::clamp<Ticks>(state.now / 32, 20'000, 10'000'000), 2 * time_per_cost_ * last_cost_);
        return changed && state.now - last_.now >= period;
    }

    bool wants_mark(const State& state) const {
        return can_afford(state, 1, kTimePerCost) && marks_scanned_ < 16 + state.now / 1'000'000;
    }

    // Whether the program should wait for a scan before it gives memory back.
    bool wants_peak(const State& state) const {
        return is_new_peak(state) && is_brief(state) && can_afford(state, 1, time_per_cost_);
    }

    // How long the collector may sleep without missing much.
    static int poll_milliseconds(Ticks now) {
        return static_cast<int>(std::clamp<Ticks>(now / 64'000, 4, 50));
    }

    // `later_cost` is for work that a paused program does not wait for.
    void taken(const State& state, Ticks cost, Ticks later_cost = 0) {
        if (state.marks != last_.marks) ++marks_scanned_;
        last_ = state;
        last_later_cost_ = later_cost;
        spent_ += last_cost_ = cost + later_cost;
        most_live_ = std::max(most_live_, state.live_bytes);
        most_resident_ = std::max(most_resident_, state.resident_bytes);
    }

private:
    // Scans get one part in this many, a little under 2%, as reading the levels between scans costs something
    // too.
    static constexpr Ticks kTimePerCost = 56;
    static constexpr Ticks kMaxPause = 5'000;
    // Estimates of the cost of the first scan, and of scanning memory that is new since the last.
    static constexpr Ticks kFirstCost = 150;
    static constexpr uint64_t kBytesPerTick = 256 << 10;

    static bool is_above(uint64_t bytes, uint64_t most) { return bytes > most + most / 32 + (256 << 10); }

    bool is_new_peak(const State& state) const {
        return is_above(state.live_bytes, most_live_) || is_above(state.resident_bytes, most_resident_);
    }
    Ticks likely_cost(const State& state) const {
        const uint64_t growth = state.resident_bytes - std::min(state.resident_bytes, last_.resident_bytes);
        return last_cost_ + growth / kBytesPerTick;
    }
    bool is_brief(const State& state) const { return likely_cost(state) - last_later_cost_ <= kMaxPause; }
    // Scans may take a fixed share of the time so far, and no more, whatever the size of the process.
    bool can_afford(const State& state, Ticks scans, Ticks time_per_cost) const {
        return (spent_ + scans * likely_cost(state)) * time_per_cost <= state.now;
    }

    Ticks time_per_cost_;
    State last_;
    Ticks spent_ = 0;
    Ticks last_cost_ = kFirstCost;
    Ticks last_later_cost_ = 0;  // of that
    uint64_t marks_scanned_ = 0;
    uint64_t most_live_ = 0;
    uint64_t most_resident_ = 0;
};

}  // namespace memreel::collector
