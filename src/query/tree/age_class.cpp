#include "query/tree/age_class.hpp"

#include "query/seek/moment.hpp"

namespace memreel::query {

std::array<Ticks, kLifetimeClasses - 1> lifetime_class_limits(const store::Trace& trace) {
    std::array<Ticks, kLifetimeClasses - 1> limits{};
    __uint128_t microseconds = 1;
    for (Ticks& limit : limits) {
        const __uint128_t ticks = (microseconds * trace.process().ticks_per_second + 999'999) / 1'000'000;
        limit = static_cast<Ticks>(std::min<__uint128_t>(ticks, UINT64_MAX));
        microseconds *= 10;
    }
    return limits;
}

AgeClasses::AgeClasses(const store::Trace& trace, Ticks now) {
    std::ranges::transform(lifetime_class_limits(trace), old_enough_.begin(),
                           [&](Ticks limit) { return limit > now ? 0 : at_time(trace, now - limit).step; });
}

}  // namespace memreel::query
