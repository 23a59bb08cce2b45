#pragma once

// Programs test whether a function such as mallocx exists to learn which allocator they have. So the
// recorder cannot export hooks of those names, and instead redirects the ones that do exist.

#include <cstdint>

namespace memreel::recorder {

// Hooks the allocators that are loaded now, for their callers now and later. Only the first call acts.
// False if some calls could not be redirected.
bool hook_extensions();

// In its place after an attach: lists those functions, for the collector to patch.
void list_extension_hooks();

// Whether the address lies in one of those allocators.
bool is_in_extended_allocator(uint64_t address);

}  // namespace memreel::recorder
