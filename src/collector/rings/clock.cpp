#include "collector/rings/clock.hpp"

#include <cpuid.h>

#include <fstream>
#include <string>

namespace memreel::collector {

bool tsc_is_reliable() {
    // The kernel has tested it, if it uses it. A guest often prefers its host's clock all the same.
    std::string source;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // NOLINT(readability-isolate-declaration)
    const bool invariant = __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx & 1 << 8) != 0;
    return source == "tsc" || (invariant && source != "hpet" && source != "acpi_pm");
}

Clock::Clock(bool use_tsc, Instant start)
    : use_tsc_(use_tsc), start_(start), raw_first_(ring::read_clock(use_tsc)) {}

void Clock::synchronise() {
    const Instant now = std::chrono::steady_clock::now();
    const uint64_t raw = ring::read_clock(use_tsc_);
    now_ = microseconds_in(now - start_);
    raw_now_ = ring::second_word(raw, 0);
    const uint64_t units = std::max<uint64_t>((raw - raw_first_) >> ring::kClockDroppedBits, 1);
    microseconds_per_unit_ =
        std::chrono::duration<double, std::micro>(now - first_).count() / static_cast<double>(units);
}

}  // namespace memreel::collector
