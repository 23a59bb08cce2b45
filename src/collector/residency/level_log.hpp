#pragma once

#include <optional>

#include "model/residency.hpp"

namespace memreel::collector {

// Turns frequent readings of RSS into the few levels that draw its curve.
class LevelLog {
public:
    // The bytes include the recorder's own.
    void add(ResidentLevel reading);
    // Only a scan shows the recorder's share, so it is taken to grow evenly from one to the next.
    void scanned(const ResidencySummary& scan);

    // The time of the oldest level that has not been taken.
    std::optional<Ticks> waiting_since() const;
    std::vector<ResidentLevel> take();

private:
    void end_plateau();
    void subtract_recorder(Ticks until, uint64_t recorder_bytes);

    std::vector<ResidentLevel> levels_;
    size_t corrected_ = 0;  // how many of those are without the recorder's share
    uint64_t kept_bytes_ = 0;
    std::optional<ResidentLevel> passed_over_;
    ResidencySummary scan_;
};

}  // namespace memreel::collector
