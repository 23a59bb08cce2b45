#pragma once

#include <memory>
#include <optional>

#include "collector/allocators/found_allocator.hpp"
#include "collector/allocators/pool_spec.hpp"
#include "collector/patch/entry_patch.hpp"

namespace memreel::collector {

// All that a recording needs to know of the allocators in one file, wherever that is loaded. It keeps the few
// bytes that patches displace, and not the file.
class ModuleAllocators {
public:
    struct Placement {
        uint64_t bias = 0;
        uint64_t slots = 0;  // room for a PatchSlot for each function
        uint64_t hook = 0;
        bool has_shadow_stack = false;
    };
    struct Plan {
        std::vector<ring::PatchSlot> slots;
        std::vector<EntryPatch::Move> moves;
    };

    ModuleAllocators() = default;
    ModuleAllocators(ModuleCode& module, bool is_executable, const std::vector<PoolSpec>& pools);

    size_t functions() const { return functions_.size(); }
    // Throws an Error that names a function which cannot be patched there.
    Plan plan(const Placement& placement) const;

    std::vector<std::string> names;         // of the allocators that can be patched
    std::vector<std::string> malloc_names;  // those of them that are part of the heap `malloc`
    std::vector<AllocatorCaveat> caveats;
    std::vector<uint8_t> pools_found;
    std::vector<std::string> pool_errors;

private:
    struct Function {
        std::string name;
        uint64_t address = 0;
        ring::PatchedFunction hook;
        PatchShape shape;
        uint64_t code_address = 0;
        std::vector<uint8_t> code;  // around its entry
    };

    // Throws an Error that says why it cannot be patched.
    void add(const ModuleCode& module, const FoundAllocator& allocator);

    std::vector<Function> functions_;
};

}  // namespace memreel::collector
