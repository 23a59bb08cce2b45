#pragma once

#include <absl/container/flat_hash_map.h>

#include "collector/snapshot/root_areas.hpp"

namespace memreel::collector {

// What is read from a process while it stands still. The graph is built from this after it has gone on.
struct HeapScan {
    // A word that may point to a vtable, with its class if the program has run-time type information.
    struct VtableCandidate {
        uint64_t address = 0;
        std::string class_name;
    };

    HeapLayout layout;  // with its blocks sorted
    std::optional<BlockIndex> index;
    std::vector<MappedModule> modules;
    std::vector<ThreadContext> threads;
    std::vector<RootArea> areas;

    // The words that may point to a block: first those of each block, then those of each area.
    std::vector<uint32_t> first_words{0};
    std::vector<uint64_t> words;
    std::vector<uint32_t> word_offsets;

    std::vector<uint32_t> vtables;  // by block: a position in `vtable_candidates`
    std::vector<VtableCandidate> vtable_candidates{1};
    std::vector<uint64_t> hashes;        // by block: of its contents, or 0 if it cannot count as a duplicate
    std::vector<SiteContents> contents;  // by site, without the duplicates
    std::vector<std::string> caveats;
};

// Reads every block and root. Throws an Error that gives the reason.
std::unique_ptr<HeapScan> scan_heap(const ProcessMemory& memory, HeapLayout layout,
                                    std::vector<ThreadContext> threads);

}  // namespace memreel::collector
