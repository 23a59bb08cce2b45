#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/range_index.hpp"

namespace memreel::symbols {

// An index of the namespaces, types, functions and inlined calls in DWARF units. It exists because libdw has
// no links to parents, and its dwarf_getscopes walks a whole unit for each address. Here each unit is walked
// once, when it is first needed.
class Scopes {
public:
    // Ranges below `code_start` belong to functions that the linker discarded.
    explicit Scopes(uint64_t code_start) : code_start_(code_start) {}

    // Returns the function at `address`, and then each call that is inlined there.
    std::vector<Dwarf_Die> functions_at(Dwarf_Die unit, uint64_t address);

    // Returns the linkage name if there is one that can be read, and otherwise the name qualified by the
    // scopes around it.
    std::string function_name(Dwarf_Die function);

private:
    static constexpr uint32_t kNoParent = UINT32_MAX;

    struct Scope {
        Dwarf_Die die;
        uint32_t parent;
    };
    struct Unit {
        std::vector<Scope> scopes;  // in file order
        RangeIndex<uint32_t> code;  // values index `scopes`
    };

    const Unit& unit_of(Dwarf_Die die);
    void add_children(Unit& unit, Dwarf_Die die, uint32_t parent, int depth);
    bool move_to_parent(Dwarf_Die& die);

    uint64_t code_start_;
    std::unordered_map<const Dwarf_CU*, Unit> units_;
};

// Adds the address ranges of `die` that start at or after `code_start`.
template <class Value>
void add_ranges(RangeIndex<Value>& index, Dwarf_Die die, uint64_t code_start, Value value) {
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
        if (begin >= code_start) index.add(begin, end, value);
    }
}

}  // namespace memreel::symbols
