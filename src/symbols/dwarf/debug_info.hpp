#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbols/dwarf/debug_sections.hpp"
#include "symbols/dwarf/line_table.hpp"
#include "symbols/dwarf/scopes.hpp"
#include "symbols/dwarf/split_units.hpp"
#include "symbols/module_symbols.hpp"

namespace memreel::symbols {

// Looks up lines and chains of inlined calls in the DWARF of one file.
class DebugInfo {
public:
    // `file` is the binary at `binary_path`, or its debug file. Throws if the DWARF is unreadable.
    DebugInfo(ElfFile& file, const std::string& binary_path, const SymbolSearch& search);

    // The names in the result are not yet demangled. The first entry has no name if DWARF knows only the
    // line.
    InlineChain resolve(uint64_t address);

    // Says what resolve() could not read so far, such as a missing .dwo file.
    const std::string& problem() const { return problem_; }

    Dwarf* dwarf() const { return sections_.dwarf(); }
    // The unit itself, or its other half if that is in a .dwo or .dwp file.
    Dwarf_Die unit_with_functions(Dwarf_Die unit);
    // The function at `address`, then each call inlined there.
    std::vector<Dwarf_Die> functions_at(uint64_t address);

private:
    void attach_shared_file(const SymbolSearch& search);
    void index_listed_units();
    void index_all_units();
    std::optional<Dwarf_Die> unit_at(uint64_t address);
    const LineTable& lines_of(Dwarf_Die unit);
    const std::string& source_path(Dwarf_Die unit, Dwarf_Word file_index);

    const ElfFile& file_;
    std::unique_ptr<ElfFile> shared_file_;
    std::optional<DebugSections> shared_sections_;
    DebugSections sections_;
    SplitUnits halves_;
    uint64_t code_start_;
    RangeIndex<Dwarf_Off> units_;
    bool all_units_indexed_ = false;
    Scopes scopes_;
    absl::flat_hash_map<const Dwarf_CU*, Dwarf_Die> split_units_;
    absl::flat_hash_map<std::pair<const Dwarf_CU*, Dwarf_Word>, std::string> source_paths_;
    absl::flat_hash_map<const Dwarf_CU*, LineTable> line_tables_;
    std::string problem_;
};

}  // namespace memreel::symbols
