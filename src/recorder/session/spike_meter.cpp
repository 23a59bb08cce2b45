#include "recorder/session/spike_meter.hpp"

#include <linux/futex.h>

#include <cerrno>
#include <utility>

#include "recorder/session/clock.hpp"
#include "recorder/system.hpp"

namespace memreel::recorder {
namespace {

// Long enough for a collector that has to wait for a processor, as it does in a container under pressure.
constexpr long kSpikePatienceNanoseconds = 250'000'000;
constexpr int kMaxSpikeSleeps = 8;

}  // namespace

[[gnu::noinline]] void SpikeMeter::count_small_blocks() {
    const uint64_t gained = allocated_bytes_ / allocations_ * gained_blocks_;
    // A small gain is carried on, as the thread may yet free it.
    const bool is_shared = gained >= kQuantum / 2;
    allocated_bytes_ = is_shared ? 0 : gained;
    allocations_ = gained_blocks_ = is_shared ? 0 : gained_blocks_;
    if (is_shared) add(static_cast<int64_t>(gained));
}

[[gnu::noinline]] void SpikeMeter::add(int64_t bytes) {
    unshared_ += bytes;
    if (unshared_ > -kQuantum && unshared_ < kQuantum) return;
    ring::SpikeWatch& watch = channel_->control().spike;
    const int64_t level = watch.level += std::exchange(unshared_, 0);
    if (bytes < 0 || level < watch.wake_at) return;
    channel_->ring_doorbell();
    if (level >= watch.wait_at) wait_for_collector(level);
}

[[gnu::cold]] void SpikeMeter::wait_for_collector(int64_t level) {
    ring::Control& control = channel_->control();
    ring::SpikeWatch& watch = control.spike;
    const uint64_t began = monotonic_nanoseconds();
    // A signal cuts a sleep short, and an answer may be from before this level. Neither may go on for ever.
    for (int round = 0; channel_->is_open() && channel_->collector_listens(); ++round) {
        watch.has_sleepers = true;
        const uint32_t answers = watch.answers;
        if (level < watch.wait_at) break;
        const timespec patience{0, kSpikePatienceNanoseconds};
        const long result = system_call(SYS_futex, &watch.answers, FUTEX_WAIT, answers, &patience);
        if ((result < 0 && result != -EAGAIN && result != -EINTR) || round == kMaxSpikeSleeps) {
            watch.wait_at = ring::SpikeWatch::kOff;
            break;
        }
    }
    control.stalled_nanoseconds += monotonic_nanoseconds() - began;
}

}  // namespace memreel::recorder
