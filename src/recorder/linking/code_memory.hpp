#pragma once

// The recorder's part in patching a function's entry. collector/patch/entry_patch.hpp has the rest.

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace memreel::recorder {

// Maps executable memory that a jump reaches from the module which begins at `address`. 0 on failure.
uint64_t map_code_near(uint64_t address, size_t bytes);

// Overwrites code that is mapped to be read and run. False if the kernel refuses. `guard` is a further flag
// that the pages have, and are to keep.
bool write_code(uint64_t address, std::span<const uint8_t> bytes, int guard = 0);

// For write_code: PROT_BTI if the loader has had the processor check the targets of branches into this
// module.
int guard_of_code(std::span<const Elf64_Phdr> segments, uint64_t bias);

}  // namespace memreel::recorder
