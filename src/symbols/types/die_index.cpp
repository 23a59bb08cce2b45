#include "symbols/types/die_index.hpp"

#include <absl/hash/hash.h>

#include <algorithm>
#include <array>
#include <functional>

#include "symbols/demangle.hpp"
#include "symbols/types/dies.hpp"
#include "symbols/types/type_names.hpp"

namespace memreel::symbols {
namespace {

constexpr int kMaxScopeDepth = 64;

bool defines_record(Dwarf_Die die) {
    return is_record_tag(dwarf_tag(&die)) && dwarf_hasattr(&die, DW_AT_declaration) == 0;
}

bool lacks_location(Dwarf_Die variable) {
    return std::ranges::none_of(std::array{DW_AT_location, DW_AT_declaration, DW_AT_const_value},
                                [&](unsigned attribute) { return dwarf_hasattr(&variable, attribute) != 0; });
}

Dwarf_Die die_in_unit(Dwarf_CU* unit, void* position) { return {.addr = position, .cu = unit}; }

}  // namespace

std::optional<Dwarf_Die> DieIndex::variable_at(uint64_t address, bool is_thread_local) {
    do {
        if (const auto found = variables_.find({address, is_thread_local}); found != variables_.end())
            return found->second;
    } while (walk_next_unit());
    return std::nullopt;
}

std::optional<Dwarf_Die> DieIndex::unlocated_variable(std::string_view name) {
    while (walk_next_unit()) continue;
    const auto namesakes = unlocated_.find(unqualified_identifier(name));
    if (namesakes == unlocated_.end()) return std::nullopt;
    std::vector<Dwarf_Die> unmangled;
    for (Dwarf_Die die : namesakes->second) {
        Dwarf_Attribute attribute;
        const char* linkage_name =
            dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
        if (linkage_name == nullptr) {
            unmangled.push_back(die);
        } else if (demangle(linkage_name) == name) {
            return die;
        }
    }
    // Several files may each have one of that name, and no type is better than a wrong one.
    return unmangled.size() == 1 ? std::optional(unmangled.front()) : std::nullopt;
}

std::optional<Dwarf_Die> DieIndex::record_named(std::string_view name) {
    const std::string wanted = comparable_type_name(name);
    const std::string_view identifier = unqualified_identifier(name);
    do {
        const auto entry = records_.find(identifier);
        if (entry == records_.end()) continue;
        Namesakes& namesakes = entry->second;
        for (const Dwarf_Die& die : std::exchange(namesakes.unspelled, {}))
            namesakes.by_name.try_emplace(comparable_type_name(qualified_name(die)), die);
        if (const auto found = namesakes.by_name.find(wanted); found != namesakes.by_name.end())
            return found->second;
    } while (walk_next_unit());
    return std::nullopt;
}

std::vector<Dwarf_Die> DieIndex::records_beside(Dwarf_Die die, std::string_view identifier) {
    std::vector<Dwarf_Die> records;
    for (const Scope& scope : walk_unit_of(die)) {
        const Dwarf_Die candidate = die_in_unit(die.cu, scope.position);
        if (defines_record(candidate) && die_name(candidate) == identifier) records.push_back(candidate);
    }
    return records;
}

std::string DieIndex::qualified_name(Dwarf_Die type) {
    // A class that is defined outside the scope that declares it refers to its declaration.
    type = die_reference(type, DW_AT_specification).value_or(type);
    std::string name(die_name(type));
    if (name.empty()) return name;
    const Scopes& scopes = walk_unit_of(type);
    const auto own = std::ranges::lower_bound(scopes, type.addr, std::less(), &Scope::position);
    if (own == scopes.end() || own->position != type.addr) return name;
    for (uint32_t outer = own->parent; outer != kNoScope; outer = scopes[outer].parent) {
        const std::string_view outer_name = die_name(die_in_unit(type.cu, scopes[outer].position));
        if (!outer_name.empty()) name.insert(0, std::string(outer_name) + "::");
    }
    return name;
}

bool DieIndex::walk_next_unit() {
    Dwarf_Die unit{};
    if (!imported_units_.empty()) {
        unit = imported_units_.back();
        imported_units_.pop_back();
    } else {
        walked_all_ = walked_all_ || dwarf_get_units(info_.dwarf(), last_unit_, &last_unit_, nullptr, nullptr,
                                                     &unit, nullptr) != 0;
        if (walked_all_) return false;
    }
    if (unit.addr != nullptr) walk_unit_of(info_.unit_with_functions(unit));
    return true;
}

const DieIndex::Scopes& DieIndex::walk_unit_of(Dwarf_Die die) {
    const auto [entry, is_new] = units_.try_emplace(die.cu);
    Dwarf_Die unit;
    if (is_new && dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr)
        walk(entry->second, unit, kNoScope, 0, 0);
    return entry->second;
}

void DieIndex::walk(Scopes& scopes, Dwarf_Die parent, uint32_t scope, size_t scope_hash, int depth) {
    if (depth > kMaxScopeDepth) return;
    const bool is_global = depth == 0 || dwarf_tag(&parent) == DW_TAG_namespace;
    for_each_child(parent, [&](Dwarf_Die die, int tag) {
        if (tag == DW_TAG_variable) {
            if (is_global && lacks_location(die)) unlocated_[die_name(die)].push_back(die);
            return add_variable(die);
        }
        if (tag == DW_TAG_lexical_block) return walk(scopes, die, scope, scope_hash, depth + 1);
        if (tag == DW_TAG_imported_unit) {
            const std::optional<Dwarf_Die> unit = die_reference(die, DW_AT_import);
            if (unit && !units_.contains(unit->cu)) imported_units_.push_back(*unit);
            return;
        }
        const bool is_function = tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration) == 0;
        if (!is_function && !is_record_tag(tag) && tag != DW_TAG_namespace && tag != DW_TAG_module) return;

        const std::string_view name = die_name(die);
        const size_t hash = absl::Hash<std::pair<size_t, std::string_view>>()({scope_hash, name});
        if (!name.empty() && defines_record(die) && known_records_.insert(hash).second)
            records_[unqualified_identifier(name)].unspelled.push_back(die);
        scopes.push_back({die.addr, scope});
        walk(scopes, die, static_cast<uint32_t>(scopes.size() - 1), hash, depth + 1);
    });
}

void DieIndex::add_variable(Dwarf_Die variable) {
    Dwarf_Attribute location;
    Dwarf_Block expression;
    if (dwarf_formblock(dwarf_attr(&variable, DW_AT_location, &location), &expression) != 0 ||
        expression.length == 0)
        return;
    // Most variables are local, and libdw would keep every expression that it decodes.
    const uint8_t first = expression.data[0];
    const bool is_indexed = first == DW_OP_addrx || first == DW_OP_constx || first == DW_OP_GNU_addr_index ||
                            first == DW_OP_GNU_const_index;
    if (!is_indexed && first != DW_OP_addr && first != DW_OP_const4u && first != DW_OP_const8u) return;

    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation(&location, &operations, &count) != 0 || count == 0) return;
    const bool is_thread_local = count == 2 && (operations[1].atom == DW_OP_form_tls_address ||
                                                operations[1].atom == DW_OP_GNU_push_tls_address);
    if (count != 1 && !is_thread_local) return;
    Dwarf_Addr address = operations[0].number;
    if (is_indexed) {
        Dwarf_Attribute entry;
        if (dwarf_getlocation_attr(&location, operations, &entry) != 0) return;
        if (dwarf_formaddr(&entry, &address) != 0 && dwarf_formudata(&entry, &address) != 0) return;
    }
    variables_.try_emplace({address, is_thread_local}, variable);
}

}  // namespace memreel::symbols
