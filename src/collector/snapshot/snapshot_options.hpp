#pragma once

#include <chrono>
#include <optional>

namespace memreel::collector {

// When snapshots are taken. Unless `is_off`, a program can also ask for one through memreel.h.
struct SnapshotOptions {
    // The user has not chosen. Then only the exit gets one, and only where that is cheap.
    bool is_default = true;
    bool is_off = false;
    bool at_exit = true;
    bool at_peak = false;
    bool at_marks = false;
    bool at_crash = false;
    std::optional<std::chrono::microseconds> period;
};

}  // namespace memreel::collector
