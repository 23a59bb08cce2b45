#pragma once

#include <optional>
#include <string>

#include "symbols/module_symbols.hpp"
#include "symbols/range_index.hpp"

namespace memreel::symbols {

// The variables and vtables in one binary's symbol table. It keeps no file open, and is safe to share
// between threads.
class DataSymbols {
public:
    struct Symbol {
        std::string_view linkage_name;
        uint64_t address = 0;
    };

    // Empty if no file with the query's build id can be read.
    explicit DataSymbols(const ModuleQuery& query);

    // `address` is an ELF virtual address.
    std::optional<Symbol> at(uint64_t address) const { return find(objects_, address); }
    // `offset` counts from the start of the module's thread-local storage.
    std::optional<Symbol> thread_local_at(uint64_t offset) const { return find(thread_locals_, offset); }

private:
    std::optional<Symbol> find(const RangeIndex<uint32_t>& index, uint64_t address) const;

    std::string names_;  // each ends with a null; the indexes hold offsets in here
    RangeIndex<uint32_t> objects_;
    RangeIndex<uint32_t> thread_locals_;
};

}  // namespace memreel::symbols
