#pragma once

#include <elfutils/libdw.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "symbols/elf/elf_file.hpp"

namespace memreel::symbols {

// Has libdw find these bytes in the section. They must outlive it.
void replace_contents(Elf_Scn* section, void* bytes, size_t size);

// Holds the contents of compressed sections, which must not outlive it.
class InflatedSections {
public:
    // Returns a section such as ".debug_info", in whichever way it is compressed, or null if the file has
    // none. From then on libelf gives these contents too. Throws if they are damaged.
    Elf_Data* contents(const ElfFile& file, std::string_view name);
    Elf_Data* contents(const ElfFile& file, const ElfSection& section);

private:
    void inflate(const ElfFile& file, const ElfSection& section);

    std::vector<std::unique_ptr<void, decltype(&std::free)>> buffers_;
};

// Opens a file's DWARF with only the sections that symbols need. Left alone, libdw inflates every
// section, location lists too, with zlib, which takes several times as long.
class DebugSections {
public:
    // Changes the section table of `file` in memory, which hides the other sections from libdw. Throws if the
    // DWARF is unreadable.
    explicit DebugSections(ElfFile& file);

    Dwarf* dwarf() const { return dwarf_.get(); }

private:
    void use_gnu_references(const ElfFile& file);

    InflatedSections inflated_;
    std::string abbreviations_;  // in place of the file's, if those had to be rewritten
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace memreel::symbols
