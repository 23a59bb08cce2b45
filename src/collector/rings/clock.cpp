#include "collector/rings/clock.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <ctime>
#include <fstream>
#include <string>

#include "ring/clock.hpp"

namespace memreel::collector {
namespace {

// More than being descheduled between two readings can explain, and less than any suspend.
constexpr auto kShortestSuspend = std::chrono::milliseconds(500);

// The monotonic clock stands still while the machine is suspended, and the boot clock does not.
std::chrono::nanoseconds time_suspended(Clock::Instant now) {
    timespec boot{};
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return std::chrono::seconds(boot.tv_sec) + std::chrono::nanoseconds(boot.tv_nsec) -
           now.time_since_epoch();
}

}  // namespace

bool counter_is_reliable() {
#if defined(__x86_64__)
    // A kernel that uses the counter has tested it. A virtual machine often uses its host's clock instead,
    // and then the processor's own promise must do, unless the kernel has fallen back to a slow clock.
    std::string source;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // NOLINT(readability-isolate-declaration)
    const bool invariant = __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx & 1 << 8) != 0;
    return source == "tsc" || (invariant && source != "hpet" && source != "acpi_pm");
#else
    // The architecture promises it. Where a processor breaks the promise, the kernel traps and repairs each
    // read.
    return true;
#endif
}

Clock::Clock(bool use_counter, Instant start)
    : use_counter_(use_counter),
      start_(start),
      raw_first_(ring::read_clock(use_counter)),
      suspended_(time_suspended(first_)) {}

void Clock::synchronise() {
    const Instant now = std::chrono::steady_clock::now();
    const uint64_t raw = ring::read_clock(use_counter_);
    now_ = microseconds_in(now - start_);
    raw_now_ = ring::second_word(raw, 0);
    // In a suspend the counter runs on or starts again, so the rate is measured anew from here.
    if (const auto suspended = time_suspended(now);
        std::chrono::abs(suspended - suspended_) > kShortestSuspend) {
        suspended_ = suspended;
        first_ = now;
        raw_first_ = raw;
        return;
    }
    const uint64_t units = std::max<uint64_t>((raw - raw_first_) >> ring::kClockDroppedBits, 1);
    microseconds_per_unit_ =
        std::chrono::duration<double, std::micro>(now - first_).count() / static_cast<double>(units);
}

}  // namespace memreel::collector
