#pragma once

#include <elfutils/libdw.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "symbols/elf/elf_file.hpp"

namespace memreel::symbols {

// Opens a file's DWARF with only the sections that symbols need. Left alone, libdw inflates every
// section, location lists too, with zlib, which takes several times as long.
class DebugSections {
public:
    // Changes the section table of `file` in memory, which hides the other sections from libdw. Throws if the
    // DWARF is unreadable.
    explicit DebugSections(ElfFile& file);

    Dwarf* dwarf() const { return dwarf_.get(); }

private:
    void inflate(ElfFile& file, const ElfSection& section);

    std::vector<std::unique_ptr<void, decltype(&std::free)>> inflated_;
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace memreel::symbols
