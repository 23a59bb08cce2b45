#include "collector/recording_context.hpp"

#include "collector/launch/unrecordable.hpp"

namespace memreel::collector {

std::string RecordingContext::why_not_recorded(const std::string& path, ring::SkipReason skip_reason) {
    const std::lock_guard lock(unrecordable_mutex);
    const auto [known, is_new] = unrecordable.try_emplace({path, skip_reason});
    if (!is_new) return known->second;
    const std::optional<Unrecordable> reason = skip_reason == ring::SkipReason::kNone
                                                   ? why_unrecordable(path)
                                                   : explain_skip(path, skip_reason, recorder);
    if (reason) options.warn(known->second = reason->message);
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

}  // namespace memreel::collector
