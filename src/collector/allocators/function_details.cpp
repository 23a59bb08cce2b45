#include "collector/allocators/function_details.hpp"

#include <algorithm>
#include <utility>

#include "symbols/demangle.hpp"
#include "symbols/types/dies.hpp"

namespace memreel::collector {
namespace {

using symbols::die_number;
using symbols::die_reference;
using ParameterKind = FunctionParameter::Kind;

constexpr int kMaxDieDepth = 64;
// AArch64 has more, but to expect too many arguments on the stack does no harm.
constexpr size_t kIntegerRegisters = 6;
constexpr size_t kFloatRegisters = 8;

// Calls `visit` with each compilation unit, and its split part if it has one.
template <class Visit>
void for_each_dwarf_unit(const ModuleCode& module, Visit visit) {
    const symbols::ElfFile* file = module.dwarf_file();
    if (file == nullptr) return;
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(dwarf_begin(file->descriptor(), DWARF_C_READ),
                                                             dwarf_end);
    Dwarf_Die unit;
    Dwarf_Die split;
    uint8_t type = 0;
    for (Dwarf_CU* at = nullptr;
         dwarf && dwarf_get_units(dwarf.get(), at, &at, nullptr, &type, &unit, &split) == 0;)
        visit(unit, type == DW_UT_skeleton && split.addr != nullptr ? split : unit);
}

// Visits the entries below `parent`, each with the address of the function that it is in, or 0.
template <class Visit>
void for_each_descendant(Dwarf_Die parent, Visit& visit, uint64_t function = 0, int depth = 0) {
    symbols::for_each_child(parent, [&](Dwarf_Die child, int tag) {
        Dwarf_Addr inside = function;
        if (Dwarf_Addr base = 0, end = 0;
            tag == DW_TAG_subprogram && dwarf_ranges(&child, 0, &base, &inside, &end) <= 0)
            inside = 0;
        visit(child, tag, inside);
        if (depth < kMaxDieDepth) for_each_descendant(child, visit, inside, depth + 1);
    });
}

// Without typedefs and qualifiers; nothing for void.
std::optional<Dwarf_Die> plain_type_of(Dwarf_Die die) {
    std::optional<Dwarf_Die> type = die_reference(die, DW_AT_type);
    return type && dwarf_peel_type(&*type, &*type) == 0 ? type : std::nullopt;
}

bool is_pointer_tag(int tag) {
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

ParameterKind kind_of_pointer(Dwarf_Die pointer) {
    std::optional<Dwarf_Die> target = plain_type_of(pointer);
    if (!target) return ParameterKind::kUntypedPointer;
    if (dwarf_tag(&*target) == DW_TAG_pointer_type) return ParameterKind::kOutPointer;
    std::optional<Dwarf_Die> written = die_reference(pointer, DW_AT_type);
    const bool is_text =
        symbols::die_name(*target) == "char" && written && dwarf_tag(&*written) == DW_TAG_const_type;
    return is_text ? ParameterKind::kText : ParameterKind::kOtherPointer;
}

Prototype prototype_in_dwarf(Dwarf_Die function) {
    Prototype prototype;
    std::optional<Dwarf_Die> result = plain_type_of(function);
    // A whole word may be an address, and so may a structure.
    prototype.returns_pointer =
        result && (is_pointer_tag(dwarf_tag(&*result)) || dwarf_bytesize(&*result) >= 8);
    size_t integers = 0;
    size_t floats = 0;
    uint64_t structure_bytes = 0;
    bool is_variadic = false;
    // The function's own entry may list its parameters in another order than its abstract one.
    symbols::for_each_child(
        die_reference(function, DW_AT_abstract_origin).value_or(function), [&](Dwarf_Die child, int tag) {
            is_variadic = is_variadic || tag == DW_TAG_unspecified_parameters;
            std::optional<Dwarf_Die> type =
                tag == DW_TAG_formal_parameter ? plain_type_of(child) : std::nullopt;
            if (!type) return;
            const int type_tag = dwarf_tag(&*type);
            const uint64_t encoding = die_number(*type, DW_AT_encoding).value_or(0);
            const int bytes = dwarf_bytesize(&*type);
            if (symbols::is_record_tag(type_tag) || bytes > 8) {
                structure_bytes += std::max(bytes, 8) + 8;
            } else if (encoding == DW_ATE_float) {
                ++floats;
            } else if (++integers; structure_bytes == 0) {
                const ParameterKind kind =
                    dwarf_hasattr_integrate(&child, DW_AT_artificial) != 0       ? ParameterKind::kOther
                    : is_pointer_tag(type_tag)                                   ? kind_of_pointer(*type)
                    : type_tag == DW_TAG_base_type && encoding != DW_ATE_boolean ? ParameterKind::kInteger
                                                                                 : ParameterKind::kOther;
                prototype.parameters.push_back({kind, std::string(symbols::die_name(child))});
            }
        });
    const size_t spilled =
        integers - std::min(integers, kIntegerRegisters) + floats - std::min(floats, kFloatRegisters);
    if (!is_variadic) prototype.stack_bytes = structure_bytes + 8 * spilled;
    return prototype;
}

ParameterKind kind_of_type_name(std::string_view type) {
    if (type == "void*" || type == "void const*") return ParameterKind::kUntypedPointer;
    if (type == "char const*") return ParameterKind::kText;
    if (type.ends_with("**") || type.ends_with("*&")) return ParameterKind::kOutPointer;
    if (type.ends_with('*') || type.ends_with('&')) return ParameterKind::kOtherPointer;
    const bool is_integer =
        type.ends_with("long") || type == "int" || type == "unsigned int" || type.ends_with(" short");
    return is_integer ? ParameterKind::kInteger : ParameterKind::kOther;
}

// A mangled name has the types, but does not tell a class from a namespace.
std::optional<Prototype> prototype_in_name(std::string_view symbol) {
    const std::string name = symbols::demangle(symbol);
    const size_t close = name.rfind(')');
    if (!symbol.starts_with("_Z") || close == name.npos) return std::nullopt;
    Prototype prototype{.may_lack_this = symbol.starts_with("_ZN")};
    int depth = 0;
    for (size_t at = close, end = close; at-- != 0 && depth >= 0;) {
        depth += (name[at] == ')' || name[at] == '>' ? 1 : 0) - (name[at] == '(' || name[at] == '<' ? 1 : 0);
        if (depth > 0 || (depth == 0 && name[at] != ',')) continue;
        const size_t begin = at + (depth == 0 ? 2 : 1);
        const std::string_view type = std::string_view(name).substr(begin, std::exchange(end, at) - begin);
        if (!type.empty() && type != "float" && type != "double")
            prototype.parameters.insert(prototype.parameters.begin(), {kind_of_type_name(type)});
    }
    return prototype;
}

}  // namespace

FunctionDetails details_of(const ModuleCode& module, const FunctionSymbol& function) {
    FunctionDetails details;
    for_each_dwarf_unit(module, [&](Dwarf_Die unit, Dwarf_Die entries) {
        if (details.prototype || dwarf_haspc(&unit, function.address) != 1) return;
        const void* abstract = nullptr;
        std::vector<std::pair<const void*, uint64_t>> copies;
        auto visit = [&](Dwarf_Die die, int tag, uint64_t inside) {
            const std::optional<Dwarf_Die> origin = die_reference(die, DW_AT_abstract_origin);
            if (tag == DW_TAG_inlined_subroutine && origin) copies.emplace_back(origin->addr, inside);
            if (tag != DW_TAG_subprogram || inside != function.address) return;
            details.prototype = prototype_in_dwarf(die);
            if (origin) abstract = origin->addr;
        };
        for_each_descendant(entries, visit);
        for (const auto& [origin, inside] : copies) {
            if (origin == abstract && inside != 0) details.inlined_into.push_back(inside);
        }
        // With only line tables, no function seems to have a type or parameters.
        if (details.prototype && details.prototype->parameters.empty() && !details.prototype->returns_pointer)
            details.prototype.reset();
    });
    if (!details.prototype) details.prototype = prototype_in_name(function.name);
    return details;
}

std::vector<std::string> inline_functions_named(const ModuleCode& module, std::string_view identifier) {
    std::vector<std::string> found;
    auto visit = [&](Dwarf_Die die, int tag, uint64_t) {
        if (tag != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_inline) == 0 ||
            symbols::die_name(die) != identifier)
            return;
        Dwarf_Attribute attribute;
        const char* linkage_name =
            dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
        found.emplace_back(linkage_name != nullptr ? linkage_name : identifier);
    };
    for_each_dwarf_unit(module, [&](Dwarf_Die, Dwarf_Die entries) { for_each_descendant(entries, visit); });
    return found;
}

}  // namespace memreel::collector
