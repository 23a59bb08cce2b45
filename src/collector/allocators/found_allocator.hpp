#pragma once

#include <string>
#include <vector>

#include "collector/allocators/module_code.hpp"
#include "model/process.hpp"
#include "ring/linked_allocators.hpp"

namespace memreel::collector {

// An allocator in a module. It is hooked whole or not at all, as blocks would otherwise seem never to end.
struct FoundAllocator {
    struct Function {
        FunctionSymbol symbol;
        ring::PatchedFunction hook;
    };

    std::string name;  // for the user
    std::vector<Function> functions;
};

// What a trace must say about a module.
struct AllocatorCaveat {
    std::string text;
    CaveatKind kind = CaveatKind::kMallocNotSeen;
    // It is left out where the process has a variable with this name and this in its value.
    std::string unless_variable;
    std::string unless_value;
};

struct Findings {
    std::vector<FoundAllocator> allocators;
    std::vector<AllocatorCaveat> caveats;

    bool hooks(uint64_t address) const {
        for (const FoundAllocator& allocator : allocators) {
            for (const FoundAllocator::Function& function : allocator.functions) {
                if (function.symbol.address == address) return true;
            }
        }
        return false;
    }
};

}  // namespace memreel::collector
