#include "collector/recording_context.hpp"

#include "collector/launch/unrecordable.hpp"

namespace memreel {

std::string RecordingContext::obstacle_to(const std::string& path, ring::Hindrance hindrance) {
    const std::lock_guard lock(obstacles_mutex);
    const auto [known, is_new] = obstacles.try_emplace({path, hindrance});
    if (!is_new) return known->second;
    const std::optional<Obstacle> obstacle =
        hindrance == ring::Hindrance::kNone ? find_obstacle(path) : obstacle_of(path, hindrance, recorder);
    if (obstacle) options.warn(known->second = obstacle->message);
    return known->second;
}

Process RecordingContext::new_process(Clock::Instant begins) const {
    const auto unix_time = std::chrono::system_clock::now() - (std::chrono::steady_clock::now() - begins);
    return {.start_unix_microseconds = microseconds_in(unix_time.time_since_epoch()),
            .recording = id,
            .start_ticks = microseconds_in(begins - start),
            .sample_gap = options.sample_gap,
            .free_stacks = options.free_stacks};
}

}  // namespace memreel
