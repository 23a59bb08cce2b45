#pragma once

// Programs test whether a function such as mallocx exists to learn which allocator they have. So the
// recorder cannot export hooks of those names, and instead redirects the ones that do exist.

#include <cstdint>

namespace memreel::recorder {

// For the allocators that are loaded now, and for all their callers, loaded now or later. Once is enough.
// False if some calls could not be redirected.
bool hook_extensions();

// Whether the address lies in one of those allocators.
bool is_in_extended_allocator(uint64_t address);

}  // namespace memreel::recorder
