#pragma once

// DWARF 5 lets binaries share a supplementary file, as `dwz -5` makes. It is the standard form of GNU's
// .gnu_debugaltlink, which libdw knows better.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace memreel::symbols {

// The contents of .debug_sup.
struct SupplementLink {
    bool is_supplement = false;  // this file is the shared one
    std::string_view path;
    std::string_view checksum;  // the same in both files, like a build id
};

// There is none if the section is damaged.
std::optional<SupplementLink> read_supplement_link(std::string_view section);

// libdw looks for the target of a DW_FORM_ref_sup4 in the wrong file. This returns a copy of .debug_abbrev
// with GNU's equivalent form instead. As that moves the tables, it sets their new offsets in the headers of
// `units`, which are .debug_info and .debug_types. Throws if anything is damaged.
std::string with_gnu_references(std::string_view abbreviations, std::span<const std::span<char>> units);

}  // namespace memreel::symbols
