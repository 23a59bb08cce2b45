#include "collector/residency/level_log.hpp"

#include <cmath>
#include <utility>

namespace memreel::collector {

void LevelLog::add(ResidentLevel reading) {
    const uint64_t change = std::max(reading.bytes, kept_bytes_) - std::min(reading.bytes, kept_bytes_);
    if (change <= kept_bytes_ / 128) {
        passed_over_ = reading;
        return;
    }
    end_plateau();
    levels_.push_back(reading);
    kept_bytes_ = reading.bytes;
}

void LevelLog::scanned(const ResidencySummary& scan) {
    end_plateau();
    subtract_recorder(scan.time, scan.recorder_bytes);
    scan_ = scan;
    kept_bytes_ = scan.resident_bytes;
}

// Keeps the last reading of a flat stretch. Without it, the step that follows would be drawn as a slope.
void LevelLog::end_plateau() {
    if (const auto last = std::exchange(passed_over_, {})) levels_.push_back(*last);
}

void LevelLog::subtract_recorder(Ticks until, uint64_t recorder_bytes) {
    for (; corrected_ < levels_.size(); ++corrected_) {
        ResidentLevel& level = levels_[corrected_];
        const double way = static_cast<double>(level.time - scan_.time) /
                           static_cast<double>(std::max<Ticks>(until - scan_.time, 1));
        const auto share = static_cast<uint64_t>(std::lerp(scan_.recorder_bytes, recorder_bytes, way));
        level.bytes -= std::min(level.bytes, share);
    }
}

std::optional<Ticks> LevelLog::waiting_since() const {
    return levels_.empty() ? std::nullopt : std::optional(levels_.front().time);
}

std::vector<ResidentLevel> LevelLog::take() {
    subtract_recorder(scan_.time, scan_.recorder_bytes);
    corrected_ = 0;
    return std::exchange(levels_, {});
}

}  // namespace memreel::collector
