#pragma once

#include <absl/container/flat_hash_set.h>

#include <set>
#include <span>

#include "collector/residency/page_scanner.hpp"

namespace memreel::collector {

// glibc places each arena but the first in aligned windows of this size.
inline constexpr uint64_t kArenaWindow = 64 << 20;

// What the records have told of the address space, beyond blocks and mappings.
struct Landmarks {
    absl::flat_hash_set<uint64_t> malloc_windows;  // where malloc has ever placed a small block
    std::set<uint64_t> thread_pointers;            // each lies at the top of a thread's stack
    RangeMap<bool> stacks;  // of the threads that have called a hook; the values mean nothing

    // `stack` ends at the thread's control block, whose page belongs to it too.
    void add_stack(Range stack);
};

struct RecorderMemory {
    std::string library;
    std::vector<Range> areas;
};

bool is_recorders_shared_memory(const ScannedMapping& mapping);

// Sorts the resident pages by owner.
std::vector<ResidentArea> classify(std::span<const ScannedMapping> mappings, const Landmarks& landmarks,
                                   const RecorderMemory& recorder);

}  // namespace memreel::collector
