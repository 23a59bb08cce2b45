#include "collector/allocators/module_code.hpp"

#include <algorithm>

namespace memreel::collector {
namespace {

// `visit` gets the string table from the symbol's name on, since finding each name's end would take long.
template <class Visit>
void for_each_elf_symbol(const symbols::ElfFile& file, std::string_view section, Visit visit) {
    const symbols::ElfSection* table = file.section(section);
    if (table == nullptr) return;
    Elf_Data* entries = elf_getdata(table->handle, nullptr);
    const Elf_Data* texts = elf_getdata(elf_getscn(file.elf(), table->header.sh_link), nullptr);
    if (entries == nullptr || texts == nullptr || texts->d_buf == nullptr) return;
    const std::string_view names(static_cast<const char*>(texts->d_buf), texts->d_size);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(entries, index, &symbol) != nullptr; ++index) {
        if (symbol.st_name < names.size()) visit(names.substr(symbol.st_name), symbol);
    }
}

// A version is no part of the name, and nor is what link-time optimisation adds to keep names apart.
std::string_view first_name_in(std::string_view names) {
    std::string_view name = names.substr(0, names.find('\0'));
    for (const std::string_view suffix : {"@", ".llvm.", ".lto_priv."})
        name = name.substr(0, name.find(suffix));
    return name;
}

bool begins_with_plain_name(std::string_view names) {
    constexpr size_t kRustCrateBytes = 32;
    if (!names.starts_with("_R")) return !names.starts_with("_Z");
    return names.starts_with("_RNvC") && names.substr(0, kRustCrateBytes).find("___rustc") != names.npos;
}

}  // namespace

ModuleCode::ModuleCode(std::string path, Descriptor file)
    : binary_(std::move(path), std::move(file)),
      is_stripped_(binary_.section(".symtab") == nullptr),
      plain_functions_(read_functions(true)) {}

std::vector<FunctionSymbol> ModuleCode::read_functions(bool only_plain) const {
    std::vector<FunctionSymbol> found;
    const auto add = [&](std::string_view names, const GElf_Sym& symbol) {
        if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
            (only_plain && !begins_with_plain_name(names)))
            return;
        const bool is_exported =
            GELF_ST_BIND(symbol.st_info) != STB_LOCAL && GELF_ST_VISIBILITY(symbol.st_other) != STV_HIDDEN;
        found.push_back({first_name_in(names), symbol.st_value, symbol.st_size, is_exported});
    };
    const bool has_own_table = binary_.section(".symtab") != nullptr;
    if (!has_own_table && !is_stripped_) for_each_elf_symbol(*debug_files_.symbols, ".symtab", add);
    // Also beside a debug file, as MiniDebugInfo leaves out the functions that are exported.
    for_each_elf_symbol(binary_, has_own_table ? ".symtab" : ".dynsym", add);
    return found;
}

const std::vector<FunctionSymbol>& ModuleCode::functions() const {
    if (functions_.empty()) functions_ = read_functions(false);
    return functions_;
}

void ModuleCode::use_debug_file() {
    if (!debug_files_.files.empty() || (!is_stripped_ && binary_.has_dwarf())) return;
    debug_files_ =
        symbols::find_module_files({path(), std::string(binary_.build_id()), binary_.descriptor()}, {});
    if (!is_stripped_ || debug_files_.symbols == nullptr ||
        debug_files_.symbols->section(".symtab") == nullptr)
        return;
    is_stripped_ = false;
    plain_functions_ = read_functions(true);
    functions_.clear();
    by_name_.clear();
    by_address_.clear();
}

const symbols::ElfFile* ModuleCode::dwarf_file() const {
    return binary_.has_dwarf() ? &binary_ : debug_files_.dwarf;
}

const FunctionSymbol* ModuleCode::function(std::string_view name) const {
    if (by_name_.empty()) {
        // A table lists the local symbols first, so a global one takes their place.
        for (const FunctionSymbol& symbol : functions()) by_name_[symbol.name] = &symbol;
    }
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
}

const FunctionSymbol* ModuleCode::function_around(uint64_t address) const {
    if (by_address_.empty()) {
        for (const FunctionSymbol& symbol : functions()) by_address_.push_back(&symbol);
        std::ranges::sort(by_address_, {}, &FunctionSymbol::address);
    }
    const auto after = std::ranges::upper_bound(by_address_, address, {}, &FunctionSymbol::address);
    return after != by_address_.begin() && address - after[-1]->address < after[-1]->size ? after[-1]
                                                                                          : nullptr;
}

bool ModuleCode::imports(std::string_view name) const {
    bool found = false;
    for_each_elf_symbol(binary_, ".dynsym", [&](std::string_view other, const GElf_Sym& symbol) {
        found = found || (symbol.st_shndx == SHN_UNDEF && first_name_in(other) == name);
    });
    return found;
}

std::span<const uint8_t> ModuleCode::variable(std::string_view name) const {
    std::span<const uint8_t> found;
    for_each_elf_symbol(binary_, ".dynsym", [&](std::string_view other, const GElf_Sym& symbol) {
        if (symbol.st_shndx != SHN_UNDEF && first_name_in(other) == name)
            found = bytes(symbol.st_value, symbol.st_size);
    });
    return found;
}

std::span<const uint8_t> ModuleCode::bytes(uint64_t address, uint64_t size) const {
    size_t file_size = 0;
    const auto* file = reinterpret_cast<const uint8_t*>(elf_rawfile(binary_.elf(), &file_size));
    GElf_Phdr segment{};
    for (int index = 0; gelf_getphdr(binary_.elf(), index, &segment) != nullptr; ++index) {
        const uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || offset >= segment.p_filesz || segment.p_offset > file_size ||
            segment.p_filesz > file_size - segment.p_offset)
            continue;
        return {file + segment.p_offset + offset, std::min(size, segment.p_filesz - offset)};
    }
    return {};
}

std::string_view ModuleCode::section_bytes(std::string_view section) const {
    const symbols::ElfSection* found = binary_.section(section);
    const Elf_Data* data = found != nullptr ? elf_rawdata(found->handle, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr) return {};
    return {static_cast<const char*>(data->d_buf), data->d_size};
}

}  // namespace memreel::collector
