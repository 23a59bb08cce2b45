#include "symbols/dwarf/supplement.hpp"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include "symbols/dwarf/cursor.hpp"

namespace memreel::symbols {
namespace {

void copy_abbreviation_table(Cursor in, std::string& out) {
    const auto copy_number = [&](bool is_signed = false) {
        const uint64_t number = in.leb128(is_signed);
        put_leb128(out, static_cast<int64_t>(number));
        return number;
    };
    while (copy_number() != 0) {  // its code
        copy_number();            // its tag
        out += in.bytes(1);       // whether it has children
        for (bool is_last = false; !is_last;) {
            const uint64_t attribute = copy_number();
            const uint64_t form = in.leb128();
            put_leb128(out,
                       static_cast<int64_t>(form == DW_FORM_ref_sup4 ? uint64_t{DW_FORM_GNU_ref_alt} : form));
            if (form == DW_FORM_implicit_const) copy_number(true);
            is_last = attribute == 0 && form == 0;
        }
    }
}

}  // namespace

std::optional<SupplementLink> read_supplement_link(std::string_view section) {
    try {
        Cursor in(section, ".debug_sup");
        in.fixed(2);  // the version
        return SupplementLink{
            .is_supplement = in.byte() != 0, .path = in.text(), .checksum = in.bytes(in.leb128())};
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string with_gnu_references(std::string_view abbreviations, std::span<const std::span<char>> units) {
    std::string rewritten;
    absl::flat_hash_map<uint64_t, uint32_t> moved;
    for (const std::span<char> section : units) {
        for (Cursor in({section.data(), section.size()}, "a compilation unit"); in.size() != 0;) {
            Cursor unit(in.bytes(in.fixed(4)), "a compilation unit");
            // Version 5 has the unit's type and the size of addresses before the offset.
            if (unit.fixed(2) >= 5) unit.bytes(2);
            char* field = section.data() + section.size() - in.size() - unit.size();
            const auto [table, is_new] = moved.try_emplace(unit.fixed(4), rewritten.size());
            if (is_new) {
                Cursor tables(abbreviations, "a table of abbreviations");
                tables.bytes(table->first);
                copy_abbreviation_table(tables, rewritten);
                // Only tables that overlap could grow so much.
                if (rewritten.size() > 2 * abbreviations.size()) tables.damaged();
            }
            std::memcpy(field, &table->second, sizeof table->second);
        }
    }
    return rewritten;
}

}  // namespace memreel::symbols
