#pragma once

#include <cstdint>
#include <string>

namespace memreel::symbols {

// What identifies a Windows executable or DLL, and its debug file.
struct PeIdentity {
    uint32_t image_size = 0;
    std::string pdb_path;  // as the linker wrote it; empty if it made no PDB
    std::string pdb_guid;  // 16 bytes
    uint32_t pdb_age = 0;

    // Returns the name of the folder in which a symbol store keeps this build of the PDB.
    std::string symbol_store_key() const;
};

// Each throws if the file is not of that kind.
PeIdentity read_pe_identity(const std::string& path);
std::string read_pdb_guid(const std::string& path);

}  // namespace memreel::symbols
