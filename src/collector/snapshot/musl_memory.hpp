#pragma once

// What musl keeps in a process's memory, and where.

#include "collector/snapshot/mapped_modules.hpp"

namespace memreel::collector {

// The mappings in `range` that musl's malloc has made for its blocks. It makes them past mmap's hook, and the
// kernel joins them with any neighbour.
std::vector<Range> find_malloc_groups(const ProcessMemory& memory, Range range);

// A thread's record, its keys' values, and its variables of every module. musl allocates the last with an
// inner malloc that no hook sees, for the first thread and for libraries that are loaded later.
std::vector<Range> find_musl_thread_storage(const ProcessMemory& memory, uint64_t thread_pointer,
                                            std::span<const MappedModule> modules);

}  // namespace memreel::collector
