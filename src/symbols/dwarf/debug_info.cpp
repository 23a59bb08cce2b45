#include "symbols/dwarf/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <filesystem>

#include "base/error.hpp"
#include "symbols/dwarf/supplement.hpp"
#include "symbols/elf/file_search.hpp"
#include "symbols/types/dies.hpp"

namespace memreel::symbols {
namespace {

namespace fs = std::filesystem;

// Returns the lowest address of any code. Linkers leave the DWARF of discarded functions in place, at or near
// address 0, and whatever lies below this address is such a leftover.
uint64_t code_start(const ElfFile& file) {
    uint64_t start = UINT64_MAX;
    for (const ElfSection& section : file.sections()) {
        if ((section.header.sh_flags & SHF_EXECINSTR) != 0) start = std::min(start, section.header.sh_addr);
    }
    return start;
}

std::optional<Dwarf_Word> number_attribute(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) != 0) return std::nullopt;
    return number;
}

const char* file_name(Dwarf_Die unit, Dwarf_Word index) {
    Dwarf_Files* files = nullptr;
    return dwarf_getsrcfiles(&unit, &files, nullptr) == 0 ? dwarf_filesrc(files, index, nullptr, nullptr)
                                                          : nullptr;
}

std::string_view line_section(const ElfFile& file) {
    const ElfSection* section = file.section(".debug_line");
    if (section == nullptr) section = file.section(".zdebug_line");
    return bytes_of(section == nullptr ? nullptr : elf_getdata(section->handle, nullptr));
}

}  // namespace

DebugInfo::DebugInfo(ElfFile& file, const std::string& binary_path, const SymbolSearch& search)
    : file_(file),
      sections_(file),
      halves_(file, binary_path, search.folders),
      code_start_(code_start(file)),
      scopes_(code_start_) {
    attach_shared_file(search);
    index_listed_units();
}

void DebugInfo::attach_shared_file(const SymbolSearch& search) {
    SupplementLink link;
    const char* name = nullptr;
    const void* id = nullptr;
    if (const ssize_t size = dwelf_dwarf_gnu_debugaltlink(sections_.dwarf(), &name, &id); size > 0) {
        link = {.path = name, .checksum = {static_cast<const char*>(id), static_cast<size_t>(size)}};
    } else if (const ElfSection* section = file_.section(".debug_sup")) {
        link = read_supplement_link(bytes_of(elf_getdata(section->handle, nullptr))).value_or(link);
    }
    if (link.path.empty()) return;
    shared_file_ = find_shared_debug_file(file_, std::string(link.path), link.checksum, search);
    dwarf_setalt(sections_.dwarf(), shared_sections_.emplace(*shared_file_).dwarf());
}

// .debug_aranges gives the addresses of compilation units without reading them. Clang leaves its units out of
// it, so unit_at() falls back on index_all_units().
void DebugInfo::index_listed_units() {
    Dwarf_Aranges* ranges = nullptr;
    size_t count = 0;
    if (dwarf_getaranges(sections_.dwarf(), &ranges, &count) != 0) return;
    for (size_t index = 0; index < count; ++index) {
        Dwarf_Addr begin = 0;
        Dwarf_Word size = 0;
        Dwarf_Off unit = 0;
        dwarf_getarangeinfo(dwarf_onearange(ranges, index), &begin, &size, &unit);
        if (begin >= code_start_) units_.add(begin, begin + size, unit);
    }
    units_.sort();
}

void DebugInfo::index_all_units() {
    all_units_indexed_ = true;
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    uint8_t type = 0;
    int status = 0;
    while ((status = dwarf_get_units(sections_.dwarf(), unit, &unit, nullptr, &type, &die, nullptr)) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
        add_ranges(units_, die, code_start_, dwarf_dieoffset(&die));
    }
    if (status < 0) problem_ = fmt::format("the debug information of {} is damaged", file_.path());
    units_.sort();
}

std::optional<Dwarf_Die> DebugInfo::unit_at(uint64_t address) {
    // Every unit that uses an inline function may claim the one copy that the linker kept. That copy is the
    // first unit's.
    std::optional<Dwarf_Off> first;
    units_.for_each_at(address,
                       [&](const auto& range) { first = std::min(range.value, first.value_or(-1)); });
    Dwarf_Die unit;
    if (first && dwarf_offdie(sections_.dwarf(), *first, &unit) != nullptr) return unit;
    if (all_units_indexed_) return std::nullopt;
    index_all_units();
    return unit_at(address);
}

Dwarf_Die DebugInfo::unit_with_functions(Dwarf_Die unit) {
    const auto [entry, is_new] = split_units_.try_emplace(unit.cu, unit);
    try {
        if (is_new && !SplitUnits::dwo_name_of(unit).empty()) entry->second = halves_.other_half(unit);
    } catch (const Error& error) {
        problem_ = fmt::format("{}, so inlined functions are not shown", error.what());
    }
    return entry->second;
}

const LineTable& DebugInfo::lines_of(Dwarf_Die unit) {
    const auto [entry, is_new] = line_tables_.try_emplace(unit.cu);
    const auto offset = is_new ? number_attribute(unit, DW_AT_stmt_list) : std::nullopt;
    if (!offset) return entry->second;
    try {
        entry->second = LineTable(line_section(file_), *offset, code_start_);
    } catch (const Error& error) {
        problem_ = fmt::format("{}: {}", file_.path(), error.what());
    }
    return entry->second;
}

const std::string& DebugInfo::source_path(Dwarf_Die unit, Dwarf_Word file_index) {
    const auto [entry, is_new] = source_paths_.try_emplace({unit.cu, file_index});
    if (const char* name = is_new ? file_name(unit, file_index) : nullptr) {
        // libdw has put the build folder before some names already; that folder may itself be relative.
        const std::string folder = die_text(unit, DW_AT_comp_dir);
        const bool complete = std::string_view(name).starts_with(folder + "/");
        entry->second = (complete ? fs::path(name) : fs::path(folder) / name).lexically_normal();
    }
    return entry->second;
}

std::vector<Dwarf_Die> DebugInfo::functions_at(uint64_t address) {
    const std::optional<Dwarf_Die> unit = unit_at(address);
    return unit ? scopes_.functions_at(unit_with_functions(*unit), address) : std::vector<Dwarf_Die>();
}

InlineChain DebugInfo::resolve(uint64_t address) {
    std::optional<Dwarf_Die> unit = unit_at(address);
    if (!unit) return {};
    InlineChain chain;
    for (const Dwarf_Die& function : scopes_.functions_at(unit_with_functions(*unit), address)) {
        if (!chain.empty()) {
            chain.back().file = source_path(*unit, number_attribute(function, DW_AT_call_file).value_or(-1));
            chain.back().line =
                static_cast<uint32_t>(number_attribute(function, DW_AT_call_line).value_or(0));
        }
        std::string name = scopes_.function_name(function);
        // A nameless inlined function counts as part of its caller.
        if (chain.empty() || !name.empty()) chain.push_back({.function = std::move(name)});
    }
    if (chain.empty()) chain.emplace_back();

    if (const LineTable::Row* row = lines_of(*unit).find(address)) {
        chain.back().file = source_path(*unit, row->file);
        chain.back().line = row->line;
    }
    return chain;
}

}  // namespace memreel::symbols
