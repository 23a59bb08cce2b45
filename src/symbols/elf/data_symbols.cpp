#include "symbols/elf/data_symbols.hpp"

#include "symbols/elf/file_search.hpp"

namespace memreel::symbols {

DataSymbols::DataSymbols(const ModuleQuery& query) {
    const ModuleFiles found = find_module_files(query, {});
    if (found.symbols == nullptr) return;
    const ElfFile& file = *found.symbols;
    const ElfSection* table = file.section(".symtab");
    if (table == nullptr) table = file.section(".dynsym");
    Elf_Data* entries = table != nullptr ? elf_getdata(table->handle, nullptr) : nullptr;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(entries, index, &symbol) != nullptr; ++index) {
        const int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_OBJECT && type != STT_TLS) || symbol.st_shndx == SHN_UNDEF) continue;
        const char* versioned = elf_strptr(file.elf(), table->header.sh_link, symbol.st_name);
        if (versioned == nullptr || *versioned == '\0') continue;
        (type == STT_TLS ? thread_locals_ : objects_)
            .add(symbol.st_value, symbol.st_value + symbol.st_size, static_cast<uint32_t>(names_.size()));
        const std::string_view name = versioned;
        names_.append(name.substr(0, name.find('@'))).push_back('\0');
    }
    objects_.sort();
    thread_locals_.sort();
}

std::optional<DataSymbols::Symbol> DataSymbols::find(const RangeIndex<uint32_t>& index,
                                                     uint64_t address) const {
    // Of several aliases, the public one has the fewest leading underscores.
    const auto rank = [](std::string_view name) { return std::pair(name.find_first_not_of('_'), name); };
    std::optional<Symbol> best;
    index.for_each_at(address, [&](const auto& range) {
        const Symbol symbol{&names_[range.value], range.begin};
        if (!best ||
            (symbol.address == best->address && rank(symbol.linkage_name) < rank(best->linkage_name)))
            best = symbol;
    });
    return best;
}

}  // namespace memreel::symbols
