#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memreel::symbols {

// The names and contents of the sections of a small file.
using SectionList = std::vector<std::pair<std::string, std::string>>;

// A .dwp file, in which the .dwo files of a program are joined section by section. An index says which part
// of each section belongs to which unit. Both its forms are read: DWARF 5's, and GNU's for DWARF 4.
class DwarfPackage {
public:
    // Gives the section with this name, or an empty one. The bytes must outlive the package.
    using Sections = std::function<std::string_view(std::string_view name)>;

    // Both throw if the package is damaged.
    explicit DwarfPackage(Sections sections);
    // Returns the .dwo file of a unit, or no sections if the package does not have it.
    SectionList extract(uint64_t unit_id) const;

private:
    Sections sections_;
    uint64_t version_ = 0;
    size_t columns_ = 0;
    absl::flat_hash_map<uint64_t, uint32_t> rows_;  // by unit id; counted from 1
    std::string_view kinds_;                        // a word for each column
    std::string_view offsets_;                      // a word for each row and column
    std::string_view sizes_;
};

}  // namespace memreel::symbols
