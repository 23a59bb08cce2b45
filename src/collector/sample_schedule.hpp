#pragma once

#include <algorithm>

#include "model/ids.hpp"

namespace memreel {

// Decides when residency is worth a sample. Times are microseconds since the image began.
class SampleSchedule {
public:
    struct State {
        Ticks now = 0;
        Step step = 0;
        uint64_t live_bytes = 0;
        uint64_t resident_bytes = 0;
        uint64_t marks = 0;
    };

    // Samples may take this share of the time so far, and no more, whatever the size of the process.
    bool can_afford(Ticks now) const {
        return now >= kFirstSample && (spent_ + last_cost_) * kTimePerCost <= now;
    }

    bool due(const State& state) const {
        if (!can_afford(state.now)) return false;
        if (state.marks != last_.marks && wants_mark(state.now)) return true;
        if (is_above(state.live_bytes, most_live_) || is_above(state.resident_bytes, most_resident_))
            return true;
        // Periodic samples leave half the allowance to peaks and marks, and thin out in a long run.
        const bool changed = state.step != last_.step || state.resident_bytes != last_.resident_bytes;
        const Ticks period =
            std::max(std::clamp<Ticks>(state.now / 32, 20'000, 10'000'000), 2 * kTimePerCost * last_cost_);
        return changed && state.now - last_.now >= period;
    }

    bool wants_mark(Ticks now) const { return can_afford(now) && marks_sampled_ < 16 + now / 1'000'000; }

    // How long the collector may sleep without missing much.
    static int poll_milliseconds(Ticks now) {
        return static_cast<int>(std::clamp<Ticks>(now / 64'000, 4, 50));
    }

    void taken(const State& state, Ticks cost) {
        if (state.marks != last_.marks) ++marks_sampled_;
        last_ = state;
        spent_ += last_cost_ = cost;
        most_live_ = std::max(most_live_, state.live_bytes);
        most_resident_ = std::max(most_resident_, state.resident_bytes);
    }

private:
    static constexpr Ticks kTimePerCost = 55;
    // A shorter process gets its last sample only.
    static constexpr Ticks kFirstSample = 8'000;

    static bool is_above(uint64_t bytes, uint64_t most) { return bytes > most + most / 32 + (256 << 10); }

    State last_;
    Ticks spent_ = 0;
    Ticks last_cost_ = 0;
    uint64_t marks_sampled_ = 0;
    uint64_t most_live_ = 0;
    uint64_t most_resident_ = 0;
};

}  // namespace memreel
