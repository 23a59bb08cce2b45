#include "recorder/session/peak_detector.hpp"

namespace memreel::recorder {

[[gnu::cold]] void PeakDetector::wait_for_sample() {
    using ring::PeakWatch;
    fallen_ = 0;
    std::atomic<uint32_t>& state = control_->peak.limit;
    uint32_t seen = state.load();
    while (seen > PeakWatch::kAsked && !state.compare_exchange_weak(seen, PeakWatch::kAsked)) {
    }
    if (seen == PeakWatch::kOff) return;
    channel_->ring_doorbell();
    // One wait, even if a signal cuts it short: the program matters more than the sample.
    const timespec patience{control_->peak.is_patient ? 2 : 0, 20'000'000};
    system_call(SYS_futex, &state, FUTEX_WAIT, PeakWatch::kAsked, &patience);
    seen = PeakWatch::kAsked;
    state.compare_exchange_strong(seen, PeakWatch::kOff);
}

}  // namespace memreel::recorder
