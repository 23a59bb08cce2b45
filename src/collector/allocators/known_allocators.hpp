#pragma once

// The allocators that are recognised by the names of their functions, or by their messages.

#include "collector/allocators/found_allocator.hpp"

namespace memreel::collector {

inline constexpr std::string_view kOwnMallocName = "malloc";

// jemalloc, tcmalloc, mimalloc and TBB's, under any prefix, and a malloc of the module's own.
void find_known_allocators(const ModuleCode& module, bool is_executable, Findings& findings);

// Whether an allocator could hide in a module that has no symbols. It needs only the module's imports.
bool may_hide_allocator(const ModuleCode& module);
// Says which allocators such a module has, apart from those found. It reads all the module's constants.
std::vector<AllocatorCaveat> find_stripped_allocators(const ModuleCode& module,
                                                      const std::vector<std::string>& found);

// Says where a library keeps freed blocks for itself, and a setting turns that off.
void find_block_caches(const ModuleCode& module, Findings& findings);

}  // namespace memreel::collector
