#pragma once

#include <cstdint>

namespace memreel::ring {

// The handle of a custom heap is a serial number, with this bit if its blocks are offsets and not addresses.
inline constexpr uint32_t kOffsetsBit = 1U << 31;

}  // namespace memreel::ring
