#pragma once

#include <memory>
#include <string>
#include <vector>

#include "symbols/elf/elf_file.hpp"
#include "symbols/module_symbols.hpp"

namespace memreel::symbols {

// The files that describe one module.
struct ModuleFiles {
    std::vector<std::unique_ptr<ElfFile>> files;  // the first is the binary, if that was found
    ElfFile* symbols = nullptr;                   // the one with the fullest symbol table
    ElfFile* dwarf = nullptr;
    std::string problem;
    bool refused_build_id = false;

    SymbolQuality quality() const;
};

ModuleFiles find_module_files(const ModuleQuery& query, const SymbolSearch& search);

// Finds the file into which the tool dwz has moved the DWARF that `owner` shares with other binaries. Throws
// if it is missing.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& owner, const std::string& name,
                                                std::string_view build_id, const SymbolSearch& search);

}  // namespace memreel::symbols
