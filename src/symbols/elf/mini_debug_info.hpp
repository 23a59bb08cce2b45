#pragma once

#include <memory>

#include "symbols/elf/elf_file.hpp"

namespace memreel::symbols {

// Fedora and its kin strip their binaries, but keep the names of the functions that are not exported in a
// small ELF file, compressed with xz, in the section .gnu_debugdata. This returns that file, or null if there
// is none. Throws if it is damaged.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary);

}  // namespace memreel::symbols
