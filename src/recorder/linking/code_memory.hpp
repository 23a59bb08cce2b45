#pragma once

// The recorder's part in patching a function's entry. collector/patch/entry_patch.hpp has the rest.

#include <cstddef>
#include <cstdint>
#include <span>

namespace memreel::recorder {

// Maps executable memory that a jump reaches from the module which begins at `address`. 0 on failure.
uint64_t map_code_near(uint64_t address, size_t bytes);

// Overwrites code that is mapped to be read and run. False if the kernel refuses.
bool write_code(uint64_t address, std::span<const uint8_t> bytes);

}  // namespace memreel::recorder
