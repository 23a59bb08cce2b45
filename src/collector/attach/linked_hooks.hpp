#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collector/allocators/allocator_finder.hpp"
#include "collector/attach/target.hpp"

namespace memreel::collector {

class Image;

// The allocators inside the modules of a running process. The recorder cannot patch those, as threads may be
// in their code, so the collector does it while they are stopped.
class LinkedHooks {
public:
    // It reads symbol tables, so make it before the threads are stopped. Throws an Error if a pool that the
    // user has named cannot be recorded.
    LinkedHooks(const Target& target, AllocatorFinder& finder);

    std::array<ring::SlotWish, ring::kMaxSlotWishes> wishes() const;
    // After the errand. `state` is the address of the recorder's ring::AttachState; see EntryHooks::patch for
    // the rest.
    void patch(uint64_t state, const std::function<void(const EntryPatch&)>& move_threads,
               const std::vector<uint64_t>& unmovable);
    // Whether any of those that are not shared allocators has blocks of the heap `malloc`.
    bool has_malloc_heap() const;
    // Has the trace say what was found.
    void tell(Image& image) const;

private:
    struct Module {
        std::string path;
        uint64_t near = 0;
        uint64_t bias = 0;
        std::shared_ptr<const AllocatorFinder::Result> found;
        uint64_t slots = 0;
        bool is_hooked_already = false;
        std::string failure;
    };

    ModuleAllocators::Plan plan(const Module& module, uint64_t slots, uint64_t hook) const;
    uint64_t find_earlier_slots(const Module& module) const;
    void apply(const Module& module, uint64_t state,
               const std::function<void(const EntryPatch&)>& move_threads,
               const std::vector<uint64_t>& unmovable) const;

    const Target& target_;
    std::vector<Module> modules_;  // first those with functions to patch
    size_t wished_ = 0;
};

// Restores the entries that this or an earlier recording has patched. All threads must be stopped.
void unpatch_linked_allocators(const Target& target, uint64_t state);

}  // namespace memreel::collector
