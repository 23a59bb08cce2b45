#pragma once

// The code that a borrowed thread runs. ring/errand.hpp has the protocol. Each processor's errand_entry.cpp
// blocks signals, maps the errand's memory, calls these functions and restores the registers.

#include "recorder/arch/detached_code.hpp"
#include "recorder/attributes.hpp"
#include "ring/errand.hpp"

#define MEMREEL_ERRAND [[gnu::used]] MEMREEL_HIDDEN MEMREEL_DETACHED("memreel_errand")

namespace memreel::recorder {

// The errand's own memory:   | stack, and room for saving registers | ErrandSpace |
inline constexpr uint64_t kErrandSpaceOffset = 0x4c000;
inline constexpr uint64_t kErrandBytes = 0x50000;

}  // namespace memreel::recorder

struct ErrandSpace;

extern "C" {

MEMREEL_ERRAND void memreel_run_errand(const memreel::ring::Errand* errand, ErrandSpace* space);

// Unblocks signals, and returns whether the thread is to make its system call again. Those that came during
// the errand would have interrupted the call, and a program may rely on that to leave its wait. So this
// decides as the kernel would have.
MEMREEL_ERRAND bool memreel_end_errand(const memreel::ring::Errand* errand);
}
