#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "collector/residency/resident_areas.hpp"
#include "collector/translate/heap_names.hpp"

namespace memreel::collector {

class InheritedHeap;
struct AllocatorFacts;

// What a forked child's trace takes over from its parent's.
struct ForkPoint {
    uint64_t events = 0;      // 0 if the fork was not seen
    uint64_t live_bytes = 0;  // with those that the parent itself inherited
    Landmarks landmarks;
    HeapNames heap_names;
    std::vector<std::pair<std::string, std::string>> scopes;  // of the forking thread, outermost first
    std::shared_ptr<const InheritedHeap> heap;                // null unless the user has asked for snapshots
    std::shared_ptr<const AllocatorFacts> allocators;
    std::set<std::string> caveats;  // of the recorder, which gives each only once
};

}  // namespace memreel::collector
