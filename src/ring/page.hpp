#pragma once

// The size of a page. On AArch64 the kernel chooses it, so one build meets pages of 4, 16 and 64 KiB.

#include <sys/auxv.h>

#include <cstddef>

namespace memreel::ring {

// Bytes that do not cross a multiple of this are in one page, whatever its size.
inline constexpr size_t kMinPageBytes = 4 << 10;
#if defined(__x86_64__)
inline constexpr size_t kMaxPageBytes = 4 << 10;
#else
inline constexpr size_t kMaxPageBytes = 64 << 10;
#endif

inline size_t page_bytes() { return kMinPageBytes == kMaxPageBytes ? kMinPageBytes : getauxval(AT_PAGESZ); }

inline size_t round_down_to_page(size_t bytes) { return bytes & -page_bytes(); }
inline size_t round_up_to_page(size_t bytes) { return round_down_to_page(bytes + page_bytes() - 1); }

}  // namespace memreel::ring
