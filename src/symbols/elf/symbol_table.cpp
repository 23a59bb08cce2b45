#include "symbols/elf/symbol_table.hpp"

#include <tuple>

#include "symbols/demangle.hpp"

namespace memreel::symbols {

SymbolTable::SymbolTable(const ElfFile& file, const ElfFile* more) {
    add_functions(file, 0);
    if (more != nullptr) add_functions(*more, 1);
    functions_.sort();
}

void SymbolTable::add_functions(const ElfFile& file, uint8_t file_index) {
    const ElfSection* table = file.section(".symtab");
    if (table == nullptr) table = file.section(".dynsym");
    if (table == nullptr) return;
    Elf_Data* symbols = elf_getdata(table->handle, nullptr);
    const Elf_Data* strings = elf_getdata(elf_getscn(file.elf(), table->header.sh_link), nullptr);
    if (symbols == nullptr || strings == nullptr || strings->d_buf == nullptr) return;
    strings_[file_index] = bytes_of(strings);

    functions_.reserve(symbols->d_size / sizeof(GElf_Sym));
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
        const int type = GELF_ST_TYPE(symbol.st_info);
        // Assembly often gives a size but no type.
        if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_name == 0 || symbol.st_name >= strings->d_size)
            continue;
        // musl gives its entry point no size.
        constexpr uint64_t kEntryBytes = 22;
        const std::string_view name = bytes_of(strings).substr(symbol.st_name);
        const bool is_bare_entry = symbol.st_size == 0 && name.starts_with({"_start", sizeof "_start"});
        functions_.add(symbol.st_value, symbol.st_value + (is_bare_entry ? kEntryBytes : symbol.st_size),
                       {symbol.st_name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL, file_index});
    }
}

std::string_view SymbolTable::name_of(Symbol symbol) const {
    const std::string_view rest = strings_[symbol.file].substr(symbol.name_offset);
    const std::string_view name = rest.substr(0, rest.find('\0'));
    return name.substr(0, name.find('@'));  // without the symbol version
}

bool SymbolTable::is_better_alias(Symbol candidate, Symbol other) const {
    const auto rank = [this](Symbol symbol) {
        const std::string_view name = name_of(symbol);
        return std::tuple(name.find_first_not_of('_'), symbol.local, name.size(), name);
    };
    return rank(candidate) < rank(other);
}

std::string_view SymbolTable::find(uint64_t address) const {
    const RangeIndex<Symbol>::Range* best = nullptr;
    functions_.for_each_at(address, [&](const auto& range) {
        if (best == nullptr || (range.begin == best->begin && is_better_alias(range.value, best->value))) {
            best = &range;
        }
    });
    return best == nullptr ? std::string_view() : name_of(best->value);
}

// Returns the name that a programmer would know. For example, glibc defines strdup as __strdup, links it as
// __GI___strdup, and exports strdup as an alias.
std::string_view SymbolTable::public_alias(std::string_view name) {
    if (!name.starts_with('_') || is_mangled(name)) return name;
    if (!internal_aliases_) {
        internal_aliases_.emplace();
        const auto& ranges = functions_.ranges();
        for (size_t index = 1; index < ranges.size(); ++index) {
            if (ranges[index - 1].begin != ranges[index].begin) continue;
            for (const size_t alias : {index - 1, index}) {
                const std::string_view other = name_of(ranges[alias].value);
                if (other.starts_with('_') && !is_mangled(other)) {
                    internal_aliases_->emplace(other, ranges[alias].begin);
                }
            }
        }
    }
    const auto alias = internal_aliases_->find(name);
    if (alias != internal_aliases_->end()) name = find(alias->second);
    constexpr std::string_view kGlibcInternal = "__GI_";
    return name.starts_with(kGlibcInternal) ? name.substr(kGlibcInternal.size()) : name;
}

const std::string& SymbolTable::display_name(const std::string& name) {
    const auto [entry, is_new] = display_names_.try_emplace(name);
    if (is_new) entry->second = demangle(public_alias(without_clone_suffix(name)));
    return entry->second;
}

}  // namespace memreel::symbols
