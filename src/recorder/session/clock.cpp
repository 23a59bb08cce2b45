#include "recorder/session/clock.hpp"

#include <sys/prctl.h>

#include "ring/clock.hpp"

namespace memreel::recorder {

uint64_t read_clock_safely(bool use_counter) {
    // Relaxed, as only the thread that set it and those that it starts later need to see it.
    if (!counter_may_fault.load(std::memory_order_relaxed)) return ring::read_clock(use_counter);
    int mode = 0;
    if (system_call(SYS_prctl, PR_GET_TSC, &mode) == 0 && mode == PR_TSC_ENABLE)
        return ring::read_clock(use_counter);
    // The counter is allowed for a moment, in which no handler of the program must run.
    const SignalsBlocked blocked;
    if (system_call(SYS_prctl, PR_SET_TSC, PR_TSC_ENABLE) != 0) return 0;
    const uint64_t clock = ring::read_clock(use_counter);
    system_call(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
    return clock;
}

}  // namespace memreel::recorder
