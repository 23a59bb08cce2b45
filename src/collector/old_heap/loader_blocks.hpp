#pragma once

#include <vector>

#include "collector/old_heap/old_heap.hpp"

namespace memreel::collector {

// Says of each block whether the dynamic loader has allocated it, for a library or for a thread's storage.
// Such blocks are not the program's, and the loader hides some of its pointers to them.
std::vector<bool> find_loader_blocks(WordReader& memory, const OldProcess& process,
                                     std::span<const Range> blocks);

}  // namespace memreel::collector
