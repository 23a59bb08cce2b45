#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "symbols/elf/file_search.hpp"

namespace memreel::collector {

struct FunctionSymbol {
    std::string_view name;  // as the linker knows it
    uint64_t address = 0;
    uint64_t size = 0;
    bool is_exported = false;
};

// The functions of an executable or library, and their code. Addresses are those of the file.
class ModuleCode {
public:
    // Throws an Error if it is no ELF file.
    ModuleCode(std::string path, Descriptor file);

    // Takes the symbols and the DWARF of a separate debug file, if there is one.
    void use_debug_file();

    const std::string& path() const { return binary_.path(); }
    std::string_view file_name() const { return std::string_view(path()).substr(path().rfind('/') + 1); }
    const symbols::ElfFile& binary() const { return binary_; }
    // Null if there is none.
    const symbols::ElfFile* dwarf_file() const;
    // Only exported functions are known.
    bool is_stripped() const { return is_stripped_; }

    // Those with names that are not mangled, and the shims that rustc makes. In a large library they are few,
    // and enough to tell that it has no allocator.
    const std::vector<FunctionSymbol>& plain_functions() const { return plain_functions_; }
    const std::vector<FunctionSymbol>& functions() const;
    // These return null if there is none.
    const FunctionSymbol* function(std::string_view name) const;
    const FunctionSymbol* function_around(uint64_t address) const;
    bool imports(std::string_view name) const;
    // The first bytes of an exported variable; empty if there is none.
    std::span<const uint8_t> variable(std::string_view name) const;

    // Fewer where the segment ends, and none if the file has no such address.
    std::span<const uint8_t> bytes(uint64_t address, uint64_t size) const;
    std::span<const uint8_t> bytes_of(const FunctionSymbol& symbol) const {
        return bytes(symbol.address, symbol.size);
    }
    // Empty if there is no such section.
    std::string_view section_bytes(std::string_view section) const;

private:
    std::vector<FunctionSymbol> read_functions(bool only_plain) const;

    symbols::ElfFile binary_;
    symbols::ModuleFiles debug_files_;
    bool is_stripped_;
    std::vector<FunctionSymbol> plain_functions_;
    // Most modules need none of these.
    mutable std::vector<FunctionSymbol> functions_;
    mutable absl::flat_hash_map<std::string_view, const FunctionSymbol*> by_name_;
    mutable std::vector<const FunctionSymbol*> by_address_;
};

}  // namespace memreel::collector
