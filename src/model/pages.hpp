#pragma once

#include <bit>
#include <cstdint>

#include "model/range_map.hpp"

namespace memreel::inline model {

// A page has 4 KiB on x86-64, and 4, 16 or 64 KiB on AArch64, as the kernel was built. So whatever begins on
// a page is aligned to the least of these. All else takes the size from the trace's Process.
inline constexpr uint64_t kMinPageSize = 4096;
inline constexpr uint64_t kMaxPageSize = 65536;

constexpr bool is_page_size(uint64_t bytes) {
    return std::has_single_bit(bytes) && bytes >= kMinPageSize && bytes <= kMaxPageSize;
}

// A transparent huge page takes the place of one page of the page table, whose entries have 8 bytes.
constexpr uint64_t huge_page_size(uint64_t page_size) { return page_size / 8 * page_size; }

// The whole pages that a range touches.
constexpr Range pages_around(Range range, uint64_t page_size) {
    return {range.begin & -page_size, (range.end + page_size - 1) & -page_size};
}

}  // namespace memreel::inline model
