#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace memreel::symbols {

struct ElfSection {
    std::string_view name;
    Elf_Scn* handle = nullptr;
    GElf_Shdr header{};
};

// A privately mapped ELF file.
class ElfFile {
public:
    // Returns null if nothing is at `path`. Throws if it is unreadable, not a regular file or not an ELF
    // file.
    static std::unique_ptr<ElfFile> open(const std::string& path);
    ElfFile(std::string path, Descriptor descriptor);

    const std::string& path() const { return path_; }
    int descriptor() const { return descriptor_.get(); }
    Elf* elf() const { return elf_.get(); }
    const std::vector<ElfSection>& sections() const { return sections_; }

    // Returns null unless the section has contents in this file.
    const ElfSection* section(std::string_view name) const;
    bool has_dwarf() const;
    // For a supplementary file of DWARF 5, which has none, the checksum by which other files refer to it.
    std::string_view build_id() const;
    // Returns the CRC-32 of the file, by which .gnu_debuglink identifies a debug file.
    uint32_t checksum() const;
    // Whether the file was written to since it was opened.
    bool changed() const;

private:
    std::string path_;
    Descriptor descriptor_;
    struct stat status_ {};
    std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
    std::vector<ElfSection> sections_;
};

// Empty for null.
std::string_view bytes_of(const Elf_Data* data);
// A file that has these bytes and no path.
Descriptor memory_file(std::string_view bytes);

}  // namespace memreel::symbols
