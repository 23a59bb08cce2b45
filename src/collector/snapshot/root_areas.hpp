#pragma once

#include "collector/snapshot/block_index.hpp"
#include "collector/snapshot/heap_layout.hpp"
#include "collector/snapshot/mapped_modules.hpp"
#include "collector/snapshot/threads/thread_context.hpp"

namespace memreel::collector {

// Memory whose words keep blocks alive. Blocks that lie in it are no part of it.
struct RootArea {
    Range range;
    RootKind kind{};
    // A position among the modules for a variable, and among the threads for a stack or a thread's storage.
    std::optional<size_t> owner;
    std::string name;  // of a mapping
};

struct ProcessView {
    const ProcessMemory& memory;
    std::span<const MappedModule> modules;
    std::span<const ThreadContext> threads;
};

// All that the program can write to, except the memory of the allocator and the recorder, and the parts of
// stacks that are not in use: those are full of pointers that mean nothing. In address order.
std::vector<RootArea> find_root_areas(const ProcessView& process, const HeapLayout& layout,
                                      const BlockIndex& blocks);

}  // namespace memreel::collector
