#pragma once

#include "query/seek/progress.hpp"
#include "store/trace.hpp"
#include "symbols/module_symbols.hpp"

namespace memreel::resymbolize {

struct ModuleOutcome {
    std::string name;
    size_t frames = 0;
    size_t named = 0;  // afterwards, by this search or an earlier one
    size_t changed = 0;
    std::string problem;
    std::string package;  // that has the debug file, if none was found
    bool refused_build_id = false;
    bool doubtful = false;  // the names may be those of another build
};

struct Resymbolized {
    store::SymbolBatch batch;  // only what is new
    std::vector<ModuleOutcome> modules;
};

// Looks every frame up again. A frame never loses a name or a line that the trace has for it.
// `executable` is that of a MemTrace client which lists no modules.
Resymbolized resolve_again(const store::Trace& trace, const symbols::SymbolSearch& search,
                           const std::optional<std::string>& executable, const query::Progress& progress);

// Looks up only the modules of which the trace has no lines, and only if the search now finds their DWARF.
store::SymbolBatch resolve_missing(const store::Trace& trace, const symbols::SymbolSearch& search);

}  // namespace memreel::resymbolize
