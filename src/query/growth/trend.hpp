#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace memreel::query {

// The shape of a curve of live bytes. The first four end higher than they begin.
enum class Trend : uint8_t {
    kSteady,       // it keeps rising, as a leak does
    kStep,         // it jumped, at most a few times, as when something is loaded
    kLevelled,     // it rose and has stopped, as a cache that has filled
    kFluctuating,  // it has also fallen by more than it has gained
    kFlat,
    kShrinking,
};

std::string_view name_of(Trend trend);

// `levels` are evenly spaced in time, and there is at least one.
Trend trend_of(std::span<const uint64_t> levels);

}  // namespace memreel::query
