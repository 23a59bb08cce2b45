#pragma once

// The unwind tables that a JIT compiler has given to __register_frame. libgcc's own list cannot be asked, as
// it allocates while it holds that list's lock.

#include <cstdint>

#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {

// `table` is in the format of .eh_frame or, as LLVM's libunwind takes it, one FDE. The caller must hold a
// ReentrancyGuard.
void add_registered_frames(const void* table);
// Returns whether find_registered_row() has used the table, so that cached rules may stem from it.
bool remove_registered_frames(const void* table);

bool find_registered_row(uint64_t return_address, CallFrameTable& table);

}  // namespace memreel::recorder
