#include "collector/image/spike_guard.hpp"

namespace memreel::collector {
namespace {

// A rise that has paused for this long is over. The usual writes have caught up by then.
constexpr Ticks kCalmPeriod = 1'000'000;
constexpr std::chrono::milliseconds kWritePatience{3};
constexpr int kStepsWhileLate = 8;  // make one usual step
constexpr int kMaxFalseAlarms = 16;
// The program can overwrite the level, and no sum with it may overflow.
constexpr int64_t kMaxSpikeLevel = INT64_MAX / 4;

}  // namespace

bool Rise::observe(Ticks now, uint64_t bytes) {
    latest_ = bytes;
    calm_top_ = std::max(calm_top_, bytes);
    // Half a step is enough, as the threads' estimate of a whole one is rough.
    const bool has_risen = bytes >= written_ + step() / 2;
    if (has_risen) {
        written_ = bytes;
    } else if (now < calm_since_ + kCalmPeriod) {
        return false;
    } else {
        written_ = std::min(written_, calm_top_);
        base_ = std::min(written_, bytes);
    }
    calm_since_ = now;
    calm_top_ = bytes;
    return has_risen;
}

uint64_t Rise::step() const {
    // A large heap is not written for every ripple.
    return std::max<uint64_t>({ring::SpikeWatch::kSmallestStep, (written_ - base_) / 32, written_ / 1024});
}

void SpikeGuard::arm_at_start(const SharedRings& rings, bool may_pause) {
    ring::SpikeWatch& watch = rings.control().spike;
    watch.wake_at = 2 * ring::SpikeWatch::kSmallestStep;
    if (may_pause) watch.wait_at = 4 * ring::SpikeWatch::kSmallestStep;
}

bool SpikeGuard::is_rising(Ticks now, uint64_t live_bytes, uint64_t resident_bytes) {
    const bool heap_rises = heap_.observe(now, live_bytes);
    if (!heap_rises && !is_late_ && level_ >= watch_.wake_at) {
        false_alarms_ = std::min(false_alarms_ + 1, kMaxFalseAlarms);
        last_false_alarm_ = now;
    } else if (heap_rises || now >= last_false_alarm_ + kCalmPeriod) {
        false_alarms_ = 0;
    }
    // Memory that no hook sees, or that is touched long after its allocation, shows only here.
    return resident_.observe(now, resident_bytes) || heap_rises;
}

void SpikeGuard::expect(std::future<void> written) {
    written_ = std::move(written);
    is_late_ = false;
}

void SpikeGuard::answer() {
    if (written_.valid()) {
        const bool waits = may_pause_ && (!is_late_ || level_ >= watch_.wait_at);
        is_late_ =
            written_.wait_for(kWritePatience * (waits ? 1 : 0)) == std::future_status::timeout && may_pause_;
        if (!is_late_) written_ = {};
    }
    const auto bounded = [](uint64_t bytes) {
        return static_cast<int64_t>(std::min<uint64_t>(bytes, kMaxSpikeLevel >> kMaxFalseAlarms));
    };
    const int64_t step = bounded(heap_.step());
    if (is_late_) {
        const int64_t mark = std::min<int64_t>(watch_.level, kMaxSpikeLevel) + step / kStepsWhileLate;
        return set_marks(mark, mark);
    }
    const int64_t distance = step << false_alarms_;
    const int64_t wake_at = std::min(level_, kMaxSpikeLevel) + bounded(heap_.headroom()) - step + distance;
    set_marks(wake_at, may_pause_ ? wake_at + distance : ring::SpikeWatch::kOff);
}

void SpikeGuard::set_marks(int64_t wake_at, int64_t wait_at) {
    watch_.wake_at = wake_at;
    watch_.wait_at = wait_at;
    ++watch_.answers;
    if (watch_.has_sleepers.exchange(false)) wake_futex(&watch_.answers);
}

}  // namespace memreel::collector
