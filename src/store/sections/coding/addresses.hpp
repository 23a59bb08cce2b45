#pragma once

#include <algorithm>

#include "store/file/bytes.hpp"

namespace memreel::store {

// Blocks are nearly always aligned to this many bytes, so distances between them are stored in such units.
inline constexpr uint64_t kAddressUnit = 16;

constexpr uint64_t to_units(uint64_t distance) {
    return zigzag(static_cast<uint64_t>(static_cast<int64_t>(distance) >> 4));
}
constexpr uint64_t from_units(uint64_t units) { return unzigzag(units) * kAddressUnit; }

// How far apart glibc puts blocks of this size.
constexpr uint64_t footprint(uint64_t size) { return (std::max<uint64_t>(size, 24) + 23) & ~uint64_t{15}; }

}  // namespace memreel::store
