#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "store/latest/keep_options.hpp"

namespace memreel::store {

// Says when a LatestWriter begins its next file, and when that replaces the one that readers see.
class KeepPolicy {
public:
    struct File {
        Ticks first_time = 0;
        uint64_t bytes = 0;
        uint64_t prologue_bytes = 0;
    };

    explicit KeepPolicy(KeepLimits limits) : limits_(limits) {}

    // The time from which the next of those two steps is due.
    Ticks due_time(const File& shown, const std::optional<File>& next) const {
        if (!limits_.time) return UINT64_MAX;
        return next ? next->first_time + *limits_.time
                    : std::max(shown.first_time + *limits_.time, rested_time_);
    }
    bool is_due_by_size(const File& shown, const std::optional<File>& next) const {
        if (!limits_.bytes) return false;
        // The next file starts at a third of the room, so it has another third when the two fill the room.
        if (!next) return shown.bytes >= room() / 3 && has_repaid_prologue(shown);
        return (shown.bytes + next->bytes >= room() || shown.bytes >= *limits_.bytes) &&
               has_repaid_prologue(*next);
    }

    // A prologue has been written. The next must wait long enough to keep their cost near 5% of the time.
    void rest_after(Ticks now, uint64_t live_blocks) {
        rested_time_ = now + live_blocks * kMicrosecondsPerSurvivor;
    }

    // Whether both files together may take this much before the next step.
    bool has_room_for(uint64_t bytes) const { return !limits_.bytes || bytes <= room(); }
    // Whether they have passed the promise to the user, which is one and a half times the limit.
    bool is_broken_by(uint64_t bytes) const { return limits_.bytes && bytes - bytes / 3 > *limits_.bytes; }
    // How much a file may grow before it is measured again. That ends a chunk, so it is done often only when
    // the next step is near.
    uint64_t measuring_step(const File& shown, const std::optional<File>& next) const {
        if (!limits_.bytes) return UINT64_MAX;
        const auto left = [](uint64_t limit, uint64_t bytes) { return limit - std::min(limit, bytes); };
        const uint64_t until_due =
            next ? std::min(left(room(), shown.bytes + next->bytes) / 2, left(*limits_.bytes, shown.bytes))
                 : left(room() / 3, shown.bytes);
        return std::max(until_due, *limits_.bytes / 32);
    }
    // How many sites each list of DroppedSites names. Each brings its stack and symbols.
    size_t named_sites() const {
        return std::clamp<uint64_t>(limits_.bytes.value_or(UINT64_MAX) >> 14, 8, 256);
    }

private:
    static constexpr Ticks kMicrosecondsPerSurvivor = 1;

    // What is left of the promise when each file has grown by the least measuring step, and a little more.
    uint64_t room() const { return std::min(*limits_.bytes, UINT64_MAX / 2) / 5 * 7; }

    // Without this rule, a heap that alone fills the room would be written again after every few events.
    bool has_repaid_prologue(const File& file) const {
        const bool can_fit = 2 * file.prologue_bytes < room();
        return file.bytes - file.prologue_bytes >=
               std::max(room() / 32, file.prologue_bytes / (can_fit ? 8 : 2));
    }

    KeepLimits limits_;
    Ticks rested_time_ = 0;
};

}  // namespace memreel::store
