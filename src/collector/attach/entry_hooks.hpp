#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collector/attach/target.hpp"
#include "collector/patch/entry_patch.hpp"
#include "ring/errand.hpp"

namespace memreel::collector {

// The functions that a recorder which was loaded late wants patched. All threads of the process must be
// stopped, or wait in an errand.
class EntryHooks {
public:
    // `state` is the address of the recorder's ring::AttachState.
    EntryHooks(const Target& target, uint64_t state);

    // Patches those that are not patched yet. `move_threads` is called before each patch goes in, and
    // `unmovable` are the addresses at which threads will go on that it cannot move. Returns a phrase for
    // each function that cannot be patched, or throws an Error and patches none if that is malloc or free.
    std::vector<std::string> patch(const std::function<void(const EntryPatch&)>& move_threads,
                                   const std::vector<uint64_t>& unmovable);
    void unpatch() const;

    const std::vector<ring::EntryHook>& all() const { return hooks_; }
    // The address of the malloc that is hooked, or 0 if the recorder was preloaded.
    uint64_t malloc_address() const { return hooks_.empty() ? 0 : hooks_.front().function; }
    // From a thread pointer: see ring::AttachState.
    uint64_t activity_offset() const { return activity_offset_; }
    uint64_t gap_offset() const { return gap_offset_; }

private:
    bool is_patched(const ring::EntryHook& hook) const;
    EntryPatch plan(const ring::EntryHook& hook, const std::vector<uint64_t>& unmovable) const;
    void note(size_t index, const EntryPatch& patch);

    const Target& target_;
    uint64_t table_;
    uint64_t activity_offset_;
    uint64_t gap_offset_;
    std::vector<ring::EntryHook> hooks_;
};

}  // namespace memreel::collector
