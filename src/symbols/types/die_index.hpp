#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/dwarf/debug_info.hpp"

namespace memreel::symbols {

// Finds variables and classes in the DWARF of one module. DWARF has no usable index of either, so units
// are walked, each at most once and only until the answer is found.
class DieIndex {
public:
    explicit DieIndex(DebugInfo& info) : info_(info) {}

    // For a thread-local variable, `address` is its offset in the module's thread-local block.
    std::optional<Dwarf_Die> variable_at(uint64_t address, bool is_thread_local);
    // A variable outside functions whose DWARF gives no location, by its demangled name. Compilers for
    // AArch64 give none for thread-local variables.
    std::optional<Dwarf_Die> unlocated_variable(std::string_view name);
    // The definition of a struct, class or union, by its qualified name in any spelling.
    std::optional<Dwarf_Die> record_named(std::string_view name);
    // The records that the unit of `die` defines under this name, in any namespace.
    std::vector<Dwarf_Die> records_beside(Dwarf_Die die, std::string_view identifier);

    // With the namespaces, classes and functions around it. Empty if the type has no name.
    std::string qualified_name(Dwarf_Die type);

private:
    static constexpr uint32_t kNoScope = UINT32_MAX;

    // libdw has no links to parents, so these are kept for everything that may enclose or be a type.
    struct Scope {
        void* position;  // of its entry
        uint32_t parent;
    };
    using Scopes = std::vector<Scope>;  // of one unit, in file order

    // The records that share an identifier. Spelling their names is dear, and is left until one is wanted.
    struct Namesakes {
        std::vector<Dwarf_Die> unspelled;
        absl::flat_hash_map<std::string, Dwarf_Die> by_name;
    };

    bool walk_next_unit();
    const Scopes& walk_unit_of(Dwarf_Die die);
    void walk(Scopes& scopes, Dwarf_Die parent, uint32_t scope, size_t scope_hash, int depth);
    void add_variable(Dwarf_Die variable);

    DebugInfo& info_;
    Dwarf_CU* last_unit_ = nullptr;
    bool walked_all_ = false;
    std::vector<Dwarf_Die> imported_units_;
    absl::node_hash_map<const Dwarf_CU*, Scopes> units_;
    absl::flat_hash_map<std::pair<uint64_t, bool>, Dwarf_Die> variables_;
    absl::flat_hash_map<std::string_view, std::vector<Dwarf_Die>> unlocated_;  // by identifier
    absl::node_hash_map<std::string_view, Namesakes> records_;
    // Every unit repeats the classes of the headers that it includes. These hashes of names keep them out.
    absl::flat_hash_set<size_t> known_records_;
};

}  // namespace memreel::symbols
