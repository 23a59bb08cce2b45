#pragma once

#include <string>
#include <vector>

#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// What a forked child still has of its ancestors' memory. Each list is in address order.
struct Inheritance {
    struct Mapping {
        Range range;
        bool by_allocator = false;
    };

    std::vector<Range> blocks;
    std::vector<Mapping> mappings;
    std::string problem;  // why an ancestor's trace could not be read
};

// After `step` rows. It reads the ancestors' traces, from the same folder. Empty unless forked.
Inheritance inheritance_of(const store::Trace& trace, Step step, const Progress& progress = {});

// Whether a block of the address space was mapped by the allocator behind malloc.
inline bool is_allocators(const Catalog& catalog, const Block& mapping) {
    return catalog[catalog[mapping.site].class_name] == kAllocatorClass;
}

inline bool is_thread_stack(const Catalog& catalog, const Block& mapping) {
    return catalog[catalog[mapping.site].class_name] == kThreadStackClass;
}

}  // namespace memreel::query
