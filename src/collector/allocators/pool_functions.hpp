#pragma once

// Finds the functions that the user has named, and works out which of their arguments mean what.

#include "collector/allocators/found_allocator.hpp"
#include "collector/allocators/pool_spec.hpp"

namespace memreel::collector {

// Adds the pool with this number if the module has its allocating function, and returns whether it has.
// Throws an Error if the functions are there, but cannot be used.
bool find_pool(ModuleCode& module, const PoolSpec& spec, uint8_t number, Findings& findings);

// Throws an Error if the function is not in the symbol table because the compiler has inlined it. It may have
// to read all the module's DWARF.
void check_not_inlined(ModuleCode& module, const PoolFunctionSpec& function);

// Adds a caveat if any of the allocator's functions has copies outside the allocator.
void find_inlined_copies(const ModuleCode& module, const FoundAllocator& allocator, Findings& findings);

}  // namespace memreel::collector
