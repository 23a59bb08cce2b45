#pragma once

#include <cstdint>
#include <ctime>

namespace memreel::ring {

// The time-stamp counter of x86-64, or the virtual counter of AArch64. The processor may read either a little
// early or late, which does no harm: tickets order the records, and the collector lets no time run backwards.
inline uint64_t read_counter() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t count = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#endif
}

// The clock of records: the processor's counter, or else monotonic nanoseconds.
inline uint64_t read_clock(bool use_counter) {
    if (use_counter) [[likely]] {
        return read_counter();
    }
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

}  // namespace memreel::ring
