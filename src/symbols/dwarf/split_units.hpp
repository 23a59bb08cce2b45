#pragma once

#include <elfutils/libdw.h>

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbols/dwarf/debug_sections.hpp"
#include "symbols/dwarf/dwarf_package.hpp"

namespace memreel::symbols {

// With -gsplit-dwarf, a binary keeps only a *skeleton* of each unit, with its lines and addresses. The
// functions are in a .dwo file, or in a .dwp package of them all. This finds that other half.
//
// libdw joins the halves only if it can open a plain .dwo file at the path that the skeleton names. For any
// other case, the unit is written to a memfd, and libdw gets a new skeleton that names the memfd.
class SplitUnits {
public:
    // `file` has the skeletons. It is the binary at `binary_path`, or that binary's debug file.
    SplitUnits(const ElfFile& file, std::string binary_path, std::vector<std::string> folders);

    // The name of the unit's .dwo file. It is empty unless the unit is a skeleton.
    static std::string dwo_name_of(Dwarf_Die unit);
    // Throws if the other half is missing or damaged.
    Dwarf_Die other_half(Dwarf_Die skeleton);

private:
    struct StandIn {
        std::string image;
        std::unique_ptr<Elf, decltype(&elf_end)> elf{nullptr, elf_end};
        std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{nullptr, dwarf_end};
    };

    void open_package();
    std::optional<Dwarf_Die> join(Dwarf_Die skeleton, const SectionList& unit);

    const ElfFile& file_;
    std::string binary_path_;
    std::vector<std::string> folders_;
    bool has_sought_package_ = false;
    std::unique_ptr<ElfFile> package_file_;
    InflatedSections inflated_;
    std::optional<DwarfPackage> package_;
    std::list<StandIn> stand_ins_;
};

}  // namespace memreel::symbols
