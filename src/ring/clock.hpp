#pragma once

#include <cstdint>
#include <ctime>

namespace memreel::ring {

// The clock of records: the processor's time-stamp counter, or else monotonic nanoseconds.
inline uint64_t read_clock(bool use_tsc) {
    if (use_tsc) [[likely]] {
        return __builtin_ia32_rdtsc();
    }
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

}  // namespace memreel::ring
