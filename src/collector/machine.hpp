#pragma once

// The machine that the collector runs on, and so the recorded program too.

#include <elf.h>
#include <unistd.h>

#include <string_view>

#include "model/pages.hpp"
#include "model/process.hpp"

namespace memreel::collector {

#if defined(__aarch64__)
inline constexpr std::string_view kProcessor = kAArch64;
inline constexpr uint16_t kElfMachine = EM_AARCH64;
#else
inline constexpr std::string_view kProcessor = kAmd64;
inline constexpr uint16_t kElfMachine = EM_X86_64;
#endif

inline uint64_t page_size() { return getpagesize(); }
inline Range own_pages_around(Range range) { return pages_around(range, page_size()); }

// The address that a pointer of the program leads to.
constexpr uint64_t without_tag(uint64_t pointer) { return pointer & address_mask_of(kProcessor); }

}  // namespace memreel::collector
