#pragma once

#include <algorithm>
#include <chrono>

#include "model/ids.hpp"
#include "ring/record.hpp"

namespace memreel::collector {

// Whether the processor's counter runs evenly and agrees between processors.
bool counter_is_reliable();

// Turns the recorder's clock into microseconds since an image began.
class Clock {
public:
    using Instant = std::chrono::steady_clock::time_point;

    Clock(bool use_counter, Instant start);

    // Reads both clocks. Call it after a record is visible and before asking for its time.
    void synchronise();
    // As of the last synchronise().
    Ticks now() const { return now_; }

    Ticks time_of(ring::Word second_word) const {
        const int64_t units = ring::clock_difference(raw_now_, second_word);
        const auto ago = static_cast<int64_t>(static_cast<double>(units) * microseconds_per_unit_);
        return now_ - std::clamp<int64_t>(ago, 0, static_cast<int64_t>(now_));
    }

private:
    bool use_counter_;
    Instant start_;
    // The reading of both clocks from which the rate is measured.
    Instant first_ = std::chrono::steady_clock::now();
    uint64_t raw_first_;
    std::chrono::nanoseconds suspended_;  // how long the machine had been by then
    Ticks now_ = 0;
    ring::Word raw_now_ = 0;
    double microseconds_per_unit_ = 0;
};

inline Ticks microseconds_in(std::chrono::nanoseconds duration) { return duration.count() / 1000; }

}  // namespace memreel::collector
