#pragma once

#include <bit>
#include <cstdint>
#include <string>

namespace memreel::query {

// Class 0 holds the sizes up to 8, and each later one those up to twice as much.
inline constexpr size_t kSizeClasses = 62;

constexpr size_t size_class_of(uint64_t size) { return size <= 8 ? 0 : std::bit_width(size - 1) - 3; }
constexpr uint64_t largest_in_size_class(size_t index) {
    return index + 1 == kSizeClasses ? UINT64_MAX : uint64_t{8} << index;
}

// Such as `0 to 8 B`, `17 to 32 B` or `over 2 to 4 KiB`.
std::string size_class_name(size_t index);

}  // namespace memreel::query
