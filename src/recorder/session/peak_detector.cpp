#include "recorder/session/peak_detector.hpp"

#include "recorder/session/ring_writer.hpp"

namespace memreel::recorder {

[[gnu::cold]] void FallMeter::wait_for_sample() {
    using ring::FallWatch;
    fallen_ = 0;
    std::atomic<uint32_t>& state = control_->fall.limit;
    uint32_t seen = state.load();
    while (seen > FallWatch::kAsked && !state.compare_exchange_weak(seen, FallWatch::kAsked)) {
    }
    if (seen == FallWatch::kOff) return;
    ring_doorbell(*control_);
    // One wait, even if a signal cuts it short: the program matters more than the sample.
    const timespec patience{0, 20'000'000};
    system_call(SYS_futex, &state, FUTEX_WAIT, FallWatch::kAsked, &patience);
    seen = FallWatch::kAsked;
    state.compare_exchange_strong(seen, FallWatch::kOff);
}

}  // namespace memreel::recorder
