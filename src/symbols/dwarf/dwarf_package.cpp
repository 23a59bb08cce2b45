#include "symbols/dwarf/dwarf_package.hpp"

#include "symbols/dwarf/cursor.hpp"

namespace memreel::symbols {
namespace {

constexpr const char* kPackageSubject = "the .dwp file";
constexpr size_t kIndexWord = 4;
constexpr size_t kMaxColumns = 16;
constexpr std::string_view kStringOffsets = ".debug_str_offsets.dwo";

// Empty for the sections that names and lines do not need.
std::string_view section_of_column(uint64_t kind, uint64_t version) {
    switch (kind) {
        case 1: return ".debug_info.dwo";
        case 3: return ".debug_abbrev.dwo";
        case 4: return ".debug_line.dwo";
        case 6: return kStringOffsets;
        case 8: return version >= 5 ? ".debug_rnglists.dwo" : "";
        default: return "";
    }
}

Cursor package_cursor_at(std::string_view bytes, uint64_t offset) {
    Cursor in(bytes, kPackageSubject);
    in.bytes(offset);
    return in;
}

// All units share one table of strings, which may have hundreds of megabytes. This returns only those that
// `offsets` refers to, and makes it refer to their new places.
std::string take_own_strings(std::string& offsets, size_t header_bytes, std::string_view all) {
    std::string own;
    absl::flat_hash_map<uint64_t, uint32_t> moved;
    for (size_t at = header_bytes; at + kIndexWord <= offsets.size(); at += kIndexWord) {
        const auto [text, is_new] =
            moved.try_emplace(package_cursor_at(offsets, at).fixed(kIndexWord), own.size());
        if (is_new) own.append(package_cursor_at(all, text->first).text()).push_back('\0');
        // Only strings that overlap could add up to so much.
        if (own.size() > 4 * all.size()) throw Error("{} is damaged", kPackageSubject);
        std::memcpy(&offsets[at], &text->second, kIndexWord);
    }
    return own;
}

}  // namespace

DwarfPackage::DwarfPackage(Sections sections) : sections_(std::move(sections)) {
    Cursor in(sections_(".debug_cu_index"), kPackageSubject);
    version_ = in.fixed(kIndexWord) & 0xffff;
    columns_ = in.fixed(kIndexWord);
    const uint64_t units = in.fixed(kIndexWord);
    const uint64_t slots = in.fixed(kIndexWord);
    if ((version_ != 2 && version_ != 5) || columns_ > kMaxColumns) in.damaged();
    Cursor ids(in.bytes(slots * sizeof(uint64_t)), kPackageSubject);
    for (uint64_t slot = 0; slot < slots; ++slot) {
        const uint64_t id = ids.fixed(sizeof id);
        if (const auto row = static_cast<uint32_t>(in.fixed(kIndexWord)); row != 0) rows_[id] = row;
    }
    kinds_ = in.bytes(columns_ * kIndexWord);
    offsets_ = in.bytes(units * columns_ * kIndexWord);
    sizes_ = in.bytes(units * columns_ * kIndexWord);
}

SectionList DwarfPackage::extract(uint64_t unit_id) const {
    const auto row = rows_.find(unit_id);
    if (row == rows_.end()) return {};
    const auto word = [](std::string_view table, size_t index) {
        return package_cursor_at(table, index * kIndexWord).fixed(kIndexWord);
    };
    SectionList unit;
    for (size_t column = 0; column < columns_; ++column) {
        const std::string_view name = section_of_column(word(kinds_, column), version_);
        if (name.empty()) continue;
        const size_t cell = (row->second - 1) * columns_ + column;
        std::string part(package_cursor_at(sections_(name), word(offsets_, cell)).bytes(word(sizes_, cell)));
        if (name == kStringOffsets)
            unit.emplace_back(".debug_str.dwo",
                              take_own_strings(part, version_ >= 5 ? 8 : 0, sections_(".debug_str.dwo")));
        unit.emplace_back(name, std::move(part));
    }
    return unit;
}

}  // namespace memreel::symbols
