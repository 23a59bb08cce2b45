#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "symbols/elf/elf_file.hpp"
#include "symbols/range_index.hpp"

namespace memreel::symbols {

// The functions of an ELF symbol table: .symtab, or else the exports in .dynsym.
class SymbolTable {
public:
    // `more`, if given, has further symbols of the same binary.
    explicit SymbolTable(const ElfFile& file, const ElfFile* more = nullptr);

    // Returns the linkage name of the function that covers `address`, or an empty one. Of several aliases it
    // takes the one with the fewest leading underscores.
    std::string_view find(uint64_t address) const;

    // Turns a name from this table or from DWARF into the one to show. The result is valid until the next
    // call.
    const std::string& display_name(const std::string& name);

private:
    struct Symbol {
        uint32_t name_offset;
        bool local;
        uint8_t file;  // indexes `strings_`
    };

    void add_functions(const ElfFile& file, uint8_t file_index);
    std::string_view name_of(Symbol symbol) const;
    bool is_better_alias(Symbol candidate, Symbol other) const;
    std::string_view public_alias(std::string_view name);

    std::array<std::string_view, 2> strings_;
    RangeIndex<Symbol> functions_;
    // For C functions with several names, this maps each name that starts with an underscore to the
    // function's address.
    std::optional<absl::flat_hash_map<std::string_view, uint64_t>> internal_aliases_;
    absl::flat_hash_map<std::string, std::string> display_names_;
};

}  // namespace memreel::symbols
