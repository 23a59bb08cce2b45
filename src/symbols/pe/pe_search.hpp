#pragma once

#include "symbols/module_symbols.hpp"
#include "symbols/pe/pe_file.hpp"

namespace memreel::symbols {

struct PeFiles {
    std::string image;  // empty if not found
    PeIdentity identity;
    std::string pdb;  // empty if not found
    std::string problem;
    bool refused_pdb = false;  // a PDB was found, but it is from another build
};

// Returns the name after the last slash or backslash.
std::string windows_file_name(const std::string& path);

// Looks for a Windows module and its PDB. As on Windows, letter case and the kind of slash do not matter.
// Of several images, the one with the recorded `image_size` wins.
PeFiles find_pe_files(const std::string& path, uint64_t image_size, const SymbolSearch& search);

}  // namespace memreel::symbols
