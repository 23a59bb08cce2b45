#pragma once

#include <array>
#include <cstdint>

namespace memreel::ring {

inline constexpr char kStaticNoteSection[] = ".note.memreel";

// The ELF note by which the collector knows a static program that has the recorder in it. `strip` keeps it.
struct StaticNote {
    uint32_t name_size = 8;
    uint32_t value_size = 0;
    uint32_t type = 1;
    std::array<char, 8> name{"memreel"};
};

}  // namespace memreel::ring
