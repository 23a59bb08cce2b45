#include "symbols/types/program_types.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "symbols/dwarf/debug_info.hpp"
#include "symbols/elf/file_search.hpp"
#include "symbols/types/die_index.hpp"
#include "symbols/types/dies.hpp"
#include "symbols/types/type_names.hpp"

namespace memreel::symbols {
namespace {

// Damaged DWARF may describe a type in terms of itself.
constexpr int kMaxTypeDepth = 48;
constexpr uint64_t kPointerBytes = 8;

bool is_alias_tag(int tag) {
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

bool is_pointer_tag(int tag) {
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

// Nothing for a virtual base, whose place only the running program knows.
std::optional<uint64_t> member_offset(Dwarf_Die member) {
    Dwarf_Attribute attribute;
    if (dwarf_attr(&member, DW_AT_data_member_location, &attribute) == nullptr) return 0;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
        operations[0].atom != DW_OP_plus_uconst) {
        return std::nullopt;
    }
    return operations[0].number;
}

bool has_types(DebugInfo& info) {
    bool found = false;
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die{};
    while (!found && dwarf_get_units(info.dwarf(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
        if (die.addr == nullptr) continue;
        for_each_child(info.unit_with_functions(die), [&](Dwarf_Die, int tag) {
            found |= is_pointer_tag(tag) || tag == DW_TAG_base_type || tag == DW_TAG_imported_unit;
        });
    }
    return found;
}

}  // namespace

struct ProgramTypes::Module {
    ModuleQuery query;
    bool opened = false;
    std::string problem;
    ModuleFiles files;
    std::optional<DebugInfo> info;
    std::optional<DieIndex> index;
};

ProgramTypes::ProgramTypes(std::vector<ModuleQuery> modules, SymbolSearch search)
    : search_(std::move(search)) {
    for (ModuleQuery& query : modules)
        modules_.emplace_back(std::make_unique<Module>())->query = std::move(query);
}

ProgramTypes::~ProgramTypes() = default;

ProgramTypes::Module* ProgramTypes::open(size_t index) {
    if (index >= modules_.size()) return nullptr;
    Module& module = *modules_[index];
    if (!std::exchange(module.opened, true) && !module.query.path.empty()) {
        module.files = find_module_files(module.query, search_);
        try {
            if (module.files.dwarf != nullptr) {
                module.index.emplace(
                    module.info.emplace(*module.files.dwarf, module.files.files.front()->path(), search_));
                if (!has_types(*module.info))
                    module.problem = fmt::format("{} has lines but no types, as with -g1", module.query.path);
            } else if (module.files.files.empty() || module.files.refused_build_id) {
                module.problem = fmt::format("{}: {}", module.query.path, module.files.problem);
            } else {
                module.problem = fmt::format("{} has no debug information", module.query.path);
            }
        } catch (const Error& error) {
            module.problem = error.what();
        }
    }
    return module.index ? &module : nullptr;
}

const std::string& ProgramTypes::problem(size_t module) {
    open(module);
    return modules_.at(module)->problem;
}

const Type* ProgramTypes::variable(size_t index, uint64_t address, bool is_thread_local) {
    Module* module = open(index);
    const auto die = module != nullptr ? module->index->variable_at(address, is_thread_local) : std::nullopt;
    return die ? defined_anywhere(type_of(index, *die)) : nullptr;
}

const Type* ProgramTypes::variable_named(size_t index, std::string_view name) {
    Module* module = open(index);
    const auto die = module != nullptr ? module->index->unlocated_variable(name) : std::nullopt;
    return die ? defined_anywhere(type_of(index, *die)) : nullptr;
}

const Type* ProgramTypes::class_named(size_t index, std::string_view name) {
    const std::pair key(index, std::string(name));
    if (const auto known = by_name_.find(key); known != by_name_.end()) return known->second;
    Module* module = open(index);
    const auto die = module != nullptr ? module->index->record_named(name) : std::nullopt;
    const Type* type = die ? read(index, *die, 0) : nullptr;
    if (type == nullptr) {
        type = &types_.emplace_back(Type{.kind = Type::Kind::kRecord, .name = key.second, .module = index});
        type->definition = type;
    }
    return by_name_[key] = type;
}

const Type* ProgramTypes::defined(const Type* type) {
    if (type == nullptr || type->kind != Type::Kind::kRecord) return type;
    if (type->definition == nullptr) type->definition = class_named(type->module, type->name);
    return type->definition;
}

// Compilers leave a class with virtual functions to the module that has its vtable. Looking through all
// modules is dear, and is kept for members and bases, without which the outer type has a hole.
const Type* ProgramTypes::defined_anywhere(const Type* type) {
    type = defined(type);
    if (type == nullptr || type->kind != Type::Kind::kRecord || type->die.addr != nullptr ||
        is_library_type(type->name))
        return type;
    for (size_t module = 0; module < modules_.size(); ++module) {
        if (const Type* other = class_named(module, type->name); other->die.addr != nullptr) return other;
    }
    return type;
}

const Type* ProgramTypes::type_of(size_t module, Dwarf_Die owner, int depth) {
    const std::optional<Dwarf_Die> die = die_reference(owner, DW_AT_type);
    return die ? read(module, *die, depth + 1) : nullptr;
}

const Type* ProgramTypes::read(size_t module, Dwarf_Die die, int depth) {
    if (depth > kMaxTypeDepth) return nullptr;
    if (const auto known = by_die_.find(die.addr); known != by_die_.end()) return known->second;
    const auto remember = [&](const Type* type) { return by_die_[die.addr] = type; };
    const int tag = dwarf_tag(&die);
    if (const auto elsewhere = die_reference(die, DW_AT_signature))
        return remember(read(module, *elsewhere, depth + 1));
    if (tag == DW_TAG_array_type) return remember(read_array(module, die, depth));
    if (is_alias_tag(tag)) {
        const Type* meant = type_of(module, die, depth);
        if (meant == nullptr || !meant->name.empty() || tag != DW_TAG_typedef) return remember(meant);
        // `typedef struct {...} Name`
        Type& named = types_.emplace_back(*meant);
        named.name = die_name(die);
        named.definition = &named;
        return remember(&named);
    }

    Type type{.size = die_number(die, DW_AT_byte_size).value_or(0), .module = module, .die = die};
    if (is_pointer_tag(tag)) {
        type.kind = Type::Kind::kPointer;
        type.size = kPointerBytes;
        type.target = type_of(module, die, depth);
        type.name = die_name(die);
        if (type.name.empty()) type.name = (type.target != nullptr ? type.target->name : "void") + "*";
    } else if (is_record_tag(tag)) {
        type.kind = Type::Kind::kRecord;
        type.name = modules_[module]->index->qualified_name(die);
    } else {
        type.name = die_name(die);
    }
    const Type& stored = types_.emplace_back(std::move(type));
    if (dwarf_hasattr(&die, DW_AT_declaration) == 0) stored.definition = &stored;
    return remember(&stored);
}

// An array of several dimensions is read as one of their product.
const Type* ProgramTypes::read_array(size_t module, Dwarf_Die die, int depth) {
    const Type* element = defined(type_of(module, die, depth));
    if (element == nullptr) return nullptr;
    uint64_t count = 1;
    for_each_child(die, [&](Dwarf_Die range, int tag) {
        if (tag != DW_TAG_subrange_type) return;
        const std::optional<uint64_t> last = die_number(range, DW_AT_upper_bound);
        count *= last ? *last + 1 : die_number(range, DW_AT_count).value_or(0);
    });
    return &types_.emplace_back(Type{.kind = Type::Kind::kArray,
                                     .name = element->name + "[]",
                                     .size = count * element->size,
                                     .target = element,
                                     .module = module,
                                     .die = die});
}

std::span<const Member> ProgramTypes::members(const Type& record) {
    if (!record.members) {
        std::vector<Member> members;
        if (record.kind == Type::Kind::kRecord && record.die.addr != nullptr)
            add_members(record, record.die, members, 0);
        std::ranges::stable_sort(members, {}, &Member::offset);
        record.members = std::move(members);
    }
    return *record.members;
}

void ProgramTypes::add_members(const Type& record, Dwarf_Die parent, std::vector<Member>& members,
                               int depth) {
    if (depth > kMaxTypeDepth) return;
    const bool has_discriminant = dwarf_tag(&parent) == DW_TAG_variant_part;
    for_each_child(parent, [&](Dwarf_Die die, int tag) {
        if (tag == DW_TAG_variant_part || tag == DW_TAG_variant)
            return add_members(record, die, members, depth + 1);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || has_discriminant) return;
        if (dwarf_hasattr(&die, DW_AT_declaration) != 0 || dwarf_hasattr(&die, DW_AT_bit_size) != 0) return;
        const std::optional<uint64_t> offset = member_offset(die);
        const Type* type = offset ? defined_anywhere(type_of(record.module, die)) : nullptr;
        if (type != nullptr) members.push_back({die_name(die), *offset, type});
    });
}

const Type* ProgramTypes::template_argument(const Type& record, size_t index) {
    const Type* argument = nullptr;
    if (record.die.addr == nullptr) return nullptr;
    size_t position = 0;
    for_each_child(record.die, [&](Dwarf_Die die, int tag) {
        if (tag == DW_TAG_template_type_parameter && position++ == index)
            argument = defined(type_of(record.module, die));
    });
    return argument;
}

uint64_t ProgramTypes::alignment(const Type& type, int depth) {
    if (type.die.addr == nullptr || depth > kMaxTypeDepth) return kPointerBytes;
    if (const auto stated = die_number(type.die, DW_AT_alignment); stated > 0U) return *stated;
    if (type.kind == Type::Kind::kArray) return alignment(*type.target, depth + 1);
    if (type.kind != Type::Kind::kRecord) return std::clamp<uint64_t>(std::bit_floor(type.size), 1, 16);
    uint64_t strictest = 1;
    for (const Member& member : members(type))
        strictest = std::max(strictest, alignment(*member.type, depth + 1));
    return strictest;
}

std::vector<ProgramTypes::Call> ProgramTypes::calls_at(size_t index, uint64_t address,
                                                       std::span<const uint32_t> lines) {
    Module* module = open(index);
    if (module == nullptr) return {};
    std::vector<Call> calls;
    for (const Dwarf_Die& function : module->info->functions_at(address)) {
        const uint32_t line = calls.size() < lines.size() ? lines[calls.size()] : 0;
        Call& call =
            calls.emplace_back(Call{.result = type_of(index, function), .module = index, .die = function});
        // An optimised copy of a function lacks the variables that were optimised away.
        add_variables(call, function, line, 0);
        if (const auto origin = die_reference(function, DW_AT_abstract_origin))
            add_variables(call, *origin, line, 0);
    }
    return calls;
}

void ProgramTypes::add_variables(Call& call, Dwarf_Die scope, uint32_t line, int depth) {
    if (depth > kMaxTypeDepth) return;
    for_each_child(scope, [&](Dwarf_Die die, int tag) {
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_GNU_formal_parameter_pack) {
            add_variables(call, die, line, depth + 1);
        } else if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
            const Type* type = type_of(call.module, die);
            const std::string_view name = die_name(die);
            const bool is_this = name == "this" || name == "self";
            const bool on_line =
                tag == DW_TAG_variable && line != 0 && die_number(die, DW_AT_decl_line) == line;
            if (type != nullptr) call.variables.push_back({type, is_this, on_line});
        }
    });
}

std::vector<const Type*> ProgramTypes::records_known_to(const Call& call, std::string_view identifier) {
    std::vector<const Type*> records;
    for (const Dwarf_Die& die : modules_[call.module]->index->records_beside(call.die, identifier)) {
        if (const Type* type = read(call.module, die, 0)) records.push_back(type);
    }
    return records;
}

}  // namespace memreel::symbols
