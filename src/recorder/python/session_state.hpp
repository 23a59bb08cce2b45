#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace memreel::recorder::python {

// Code objects are spread over this many slots by their addresses: see code_objects.hpp.
inline constexpr size_t kCodeSlots = 1 << 14;

// What the Session keeps for Python. Zeroed is valid.
struct SessionState {
    std::atomic<bool> is_announced;
    // How many threads are reading their frames without the GIL: see thread_stacks.cpp.
    std::atomic<uint32_t> readers;
    // By slot: a key for the code object that was last described to the collector.
    std::array<std::atomic<uint64_t>, kCodeSlots> described;
};

}  // namespace memreel::recorder::python
