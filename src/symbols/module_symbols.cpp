#include "symbols/module_symbols.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "symbols/demangle.hpp"
#include "symbols/dwarf/debug_info.hpp"
#include "symbols/elf/file_search.hpp"
#include "symbols/elf/mini_debug_info.hpp"
#include "symbols/elf/symbol_table.hpp"

namespace memreel::symbols {

struct ModuleSymbols::Loaded {
    Loaded(const ModuleQuery& module, const SymbolSearch& search)
        : query(module), found(find_module_files(module, search)) {
        query.descriptor = found.files.empty() ? -1 : found.files.front()->descriptor();
    }

    bool overwritten() const {
        return std::ranges::any_of(found.files, [](const auto& file) { return file->changed(); });
    }

    void read(const SymbolSearch& search) {
        try {
            if (found.symbols->section(".symtab") == nullptr) mini = open_mini_debug_info(*found.symbols);
        } catch (const Error& error) {
            found.problem = error.what();
        }
        table.emplace(*found.symbols, mini.get());
        if (found.dwarf == nullptr) return;
        try {
            debug_info.emplace(*found.dwarf, found.files.front()->path(), search);
        } catch (const Error& error) {
            found.problem = error.what();
            found.dwarf = nullptr;
        }
    }

    ModuleQuery query;
    ModuleFiles found;
    std::unique_ptr<ElfFile> mini;
    std::optional<SymbolTable> table;
    std::optional<DebugInfo> debug_info;
};

ModuleSymbols::ModuleSymbols(const ModuleQuery& query, const SymbolSearch& search)
    : search_(search), loaded_(std::make_unique<Loaded>(query, search)) {}
ModuleSymbols::ModuleSymbols(ModuleSymbols&&) noexcept = default;
ModuleSymbols& ModuleSymbols::operator=(ModuleSymbols&&) noexcept = default;
ModuleSymbols::~ModuleSymbols() = default;

SymbolQuality ModuleSymbols::quality() const { return loaded_->found.quality(); }

const std::string& ModuleSymbols::problem() const {
    const bool debug_info_tells = loaded_->found.problem.empty() && loaded_->debug_info;
    return debug_info_tells ? loaded_->debug_info->problem() : loaded_->found.problem;
}

bool ModuleSymbols::refused_build_id() const { return loaded_->found.refused_build_id; }

InlineChain ModuleSymbols::resolve(uint64_t address) {
    // The files are mapped, so reading one that `cp` has since overwritten would give wrong names or SIGBUS.
    // Such a file is searched for again.
    if (loaded_->overwritten()) loaded_ = std::make_unique<Loaded>(loaded_->query, search_);
    if (loaded_->found.symbols == nullptr) return {};
    if (!loaded_->table) loaded_->read(search_);

    SymbolTable& table = *loaded_->table;
    InlineChain chain = loaded_->debug_info ? loaded_->debug_info->resolve(address) : InlineChain{};
    if (chain.empty()) chain.emplace_back();

    // GCC records no linkage name for a function that is local to its file, but the symbol has one.
    std::string& outermost = chain.front().function;
    const std::string_view symbol = table.find(address);
    if (outermost.empty() ||
        (is_mangled(symbol) && !is_mangled(outermost) && !has_unreadable_constraints(symbol)))
        outermost = symbol;
    if (outermost.empty()) return {};

    for (SourceLocation& location : chain) location.function = table.display_name(location.function);
    return chain;
}

}  // namespace memreel::symbols
