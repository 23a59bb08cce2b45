#include "symbols/dwarf/scopes.hpp"

#include <dwarf.h>

#include <optional>

#include "symbols/demangle.hpp"

namespace memreel::symbols {
namespace {

// These limits stop the walk in damaged DWARF, which can nest without end or refer in a circle.
constexpr int kMaxNesting = 1024;
constexpr int kMaxLinks = 32;

bool is_function(int tag) { return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine; }

bool is_scope(int tag) {
    return is_function(tag) || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_module;
}

const char* linkage_name(Dwarf_Die die) {
    Dwarf_Attribute attribute;
    const char* name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
    return name != nullptr
               ? name
               : dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_MIPS_linkage_name, &attribute));
}

// Only the declaration sits inside the namespaces and classes that qualify a name.
Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int links = 0; links < kMaxLinks; ++links) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        const bool linked = dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
                            dwarf_attr(&die, DW_AT_specification, &link) != nullptr ||
                            dwarf_attr(&die, DW_AT_signature, &link) != nullptr;
        if (!linked || dwarf_formref_die(&link, &target) == nullptr) break;
        die = target;
    }
    return die;
}

std::string scope_name(Dwarf_Die scope, std::string_view member) {
    if (const char* name = dwarf_diename(&scope)) {
        return std::string_view(name).starts_with("<lambda") ? "{lambda}" : name;
    }
    if (dwarf_tag(&scope) == DW_TAG_namespace) return "(anonymous namespace)";
    return member.starts_with("operator()") ? "{lambda}" : "{unnamed type}";
}

}  // namespace

void Scopes::add_children(Unit& unit, Dwarf_Die die, uint32_t parent, int depth) {
    Dwarf_Die child;
    if (depth == kMaxNesting || dwarf_child(&die, &child) != 0) return;
    do {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) add_children(unit, child, parent, depth + 1);
        if (!is_scope(tag)) continue;
        // A damaged sibling link could lead back into what was walked already.
        if (!unit.scopes.empty() && child.addr <= unit.scopes.back().die.addr) return;
        const auto index = static_cast<uint32_t>(unit.scopes.size());
        unit.scopes.push_back({child, parent});
        if (is_function(tag) &&
            (dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges))) {
            add_ranges(unit.code, child, code_start_, index);
        }
        add_children(unit, child, index, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

const Scopes::Unit& Scopes::unit_of(Dwarf_Die die) {
    const auto [entry, is_new] = units_.try_emplace(die.cu);
    Dwarf_Die root;
    if (is_new && dwarf_diecu(&die, &root, nullptr, nullptr) != nullptr) {
        add_children(entry->second, root, kNoParent, 0);
        entry->second.code.sort();
    }
    return entry->second;
}

std::vector<Dwarf_Die> Scopes::functions_at(Dwarf_Die unit_die, uint64_t address) {
    const Unit& unit = unit_of(unit_die);
    std::vector<uint32_t> covering;
    unit.code.for_each_at(address, [&](const auto& range) { covering.push_back(range.value); });
    std::ranges::sort(covering);

    // In file order a caller precedes what is inlined into it. Calls in discarded functions can seem to
    // cover the address too, but do not descend from a function that does.
    std::vector<Dwarf_Die> functions;
    uint32_t caller = kNoParent;
    for (const uint32_t index : covering) {
        Scope scope = unit.scopes[index];
        if (functions.empty() ? dwarf_tag(&scope.die) != DW_TAG_subprogram : scope.parent != caller) continue;
        functions.push_back(scope.die);
        caller = index;
    }
    return functions;
}

bool Scopes::move_to_parent(Dwarf_Die& die) {
    const std::vector<Scope>& scopes = unit_of(die).scopes;
    const auto scope =
        std::ranges::lower_bound(scopes, die.addr, {}, [](const Scope& other) { return other.die.addr; });
    if (scope == scopes.end() || scope->die.addr != die.addr || scope->parent == kNoParent) return false;
    die = declaration_of(scopes[scope->parent].die);
    return true;
}

std::string Scopes::function_name(Dwarf_Die function) {
    const char* linked_as = linkage_name(function);
    if (linked_as != nullptr && !has_unreadable_constraints(linked_as)) return linked_as;
    const char* own_name = dwarf_diename(&function);
    if (own_name == nullptr) return linked_as != nullptr ? linked_as : "";
    std::string name = own_name;
    Dwarf_Die scope = declaration_of(function);
    for (int depth = 0; depth < kMaxLinks && move_to_parent(scope); ++depth) {
        const char* enclosing = is_function(dwarf_tag(&scope)) ? linkage_name(scope) : nullptr;
        if (enclosing != nullptr && !has_unreadable_constraints(enclosing))
            return demangle(enclosing) + "::" + name;
        name = scope_name(scope, name) + "::" + name;
    }
    return name;
}

}  // namespace memreel::symbols
