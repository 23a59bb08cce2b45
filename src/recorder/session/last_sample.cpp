#include "recorder/session/last_sample.hpp"

#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder {
namespace {

constexpr uint64_t kTimeoutNanoseconds = 2'000'000'000;

}  // namespace

void wait_for_last_sample(std::optional<int> exit_status) {
    ring::Control* control = session.control();
    // After vfork, this memory is the parent's.
    if (control == nullptr || system_call(SYS_getpid) != session.pid()) return;
    if (exit_status) control->exit_status = *exit_status & 0xff;
    if (control->options.sample_gap != 0) return;
    const uint32_t request = ++control->samples_requested;
    session.channel().ring_doorbell();
    const uint64_t deadline = monotonic_nanoseconds() + kTimeoutNanoseconds;
    const timespec look_again{0, 50'000'000};
    for (uint32_t taken = 0; (taken = control->samples_taken) < request;) {
        if (!session.channel().collector_listens() || monotonic_nanoseconds() > deadline) return;
        system_call(SYS_futex, &control->samples_taken, FUTEX_WAIT, taken, &look_again);
    }
}

}  // namespace memreel::recorder
