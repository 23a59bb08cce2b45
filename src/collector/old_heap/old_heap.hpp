// Lists the blocks that glibc's malloc had handed out before memreel attached, without any symbol.
//
//   1. arenas.hpp finds the arenas, and chunks.hpp walks their heaps and finds the blocks that have a
//   mapping.
//   2. Freed blocks in a fast bin or in a thread's cache (tcache) still look in use, and are taken out.
//   3. loader_blocks.hpp sets apart those of the dynamic loader, some of which attaching has caused.
//
// The memory may hold anything, so every size and pointer is checked, and every list is cut at a repeat.
#pragma once

#include <string>
#include <vector>

#include "collector/old_heap/word_reader.hpp"
#include "collector/snapshot/threads/thread_context.hpp"

namespace memreel::collector {

// What the listing knows of a process beside its memory.
struct OldProcess {
    std::span<const ScannedMapping> mappings;
    std::vector<Range> libc_data;
    std::vector<Range> loader_data;
    std::vector<uint64_t> thread_pointers;
    uint64_t storage_bytes = 0;       // the most that a thread's static thread-local variables take
    std::vector<Range> other_memory;  // that the program has not mapped itself: modules, and the recorder's
    // libc's thread-local variables lie within this many bytes of errno, which is so far from a thread
    // pointer.
    uint64_t libc_storage_bytes = 0;
    uint64_t errno_offset = 0;
};

// What only the attach knows of it.
struct AttachedProcess {
    std::vector<ThreadContext> threads;  // at least one, and all stopped
    std::vector<Range> recorder_areas;
    uint64_t errno_offset = 0;
};

struct OldHeap {
    // Each has the size that malloc_usable_size gives. They are in address order, and do not overlap.
    std::vector<Range> blocks;
    std::vector<bool> is_loaders;    // by block
    std::vector<Range> arena_heaps;  // of all arenas but the main one
    std::vector<Range> mappings;     // the writable anonymous memory that is neither malloc's nor a stack
    bool is_complete = true;
    std::vector<std::string> caveats;
};

// Throws if the process has no arena.
OldHeap list_old_heap(WordReader& memory, const OldProcess& process);
OldHeap list_old_heap(const AttachedProcess& attached);

// The position of the block that has this address, or SIZE_MAX.
size_t old_block_at(std::span<const Range> blocks, uint64_t address);

}  // namespace memreel::collector
