#pragma once

// Small readers of DWARF's entries (DIEs). Damage gives an empty result.

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace memreel::symbols {

inline std::string_view die_name(Dwarf_Die die) {
    const char* name = dwarf_diename(&die);
    return name == nullptr ? "" : name;
}

inline std::string die_text(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    const char* text = dwarf_formstring(dwarf_attr(&die, name, &attribute));
    return text == nullptr ? "" : text;
}

// These two also look in the entry that this one completes or is an inlined copy of.
inline std::optional<uint64_t> die_number(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &number) != 0) return std::nullopt;
    return number;
}

inline std::optional<Dwarf_Die> die_reference(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, name, &attribute), &target) == nullptr)
        return std::nullopt;
    return target;
}

inline bool is_record_tag(int tag) {
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

template <class Visitor>
void for_each_child(Dwarf_Die parent, Visitor visit) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child))
        visit(child, dwarf_tag(&child));
}

}  // namespace memreel::symbols
