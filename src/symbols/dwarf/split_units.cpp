#include "symbols/dwarf/split_units.hpp"

#include <dwarf.h>

#include <filesystem>

#include "symbols/dwarf/cursor.hpp"
#include "symbols/types/dies.hpp"

namespace memreel::symbols {
namespace {

namespace fs = std::filesystem;

// The sections of a skeleton that its other half refers to.
constexpr std::string_view kSharedSections[] = {".debug_addr", ".debug_ranges"};

// An ELF file with nothing but these sections.
std::string elf_image_of(const SectionList& sections) {
    std::string image(sizeof(Elf64_Ehdr), '\0');
    std::string names(1, '\0');
    std::vector<Elf64_Shdr> headers(1);
    const auto add = [&](std::string_view name, uint32_t type, const std::string& contents) {
        const auto name_offset = static_cast<uint32_t>(names.size());
        names.append(name).push_back('\0');
        headers.push_back(
            {.sh_name = name_offset, .sh_type = type, .sh_offset = image.size(), .sh_size = contents.size()});
        image += contents;
    };
    for (const auto& [name, contents] : sections) add(name, SHT_PROGBITS, contents);
    add(".shstrtab", SHT_STRTAB, names);
    image.resize(image.size() + -image.size() % alignof(Elf64_Shdr));
    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_version = EV_CURRENT,
        .e_shoff = image.size(),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = static_cast<uint16_t>(headers.size()),
        .e_shstrndx = static_cast<uint16_t>(headers.size() - 1)};
    std::memcpy(image.data(), &header, sizeof header);
    for (const Elf64_Shdr& section : headers) put_fixed(image, section);
    return image;
}

uint64_t unit_id_of(Dwarf_Die unit) {
    uint64_t id = 0;
    dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    return id;
}

// Returns .debug_info and .debug_abbrev for a skeleton like `original`, but with another .dwo file. It takes
// the form of DWARF 4, which has no other sections and which libdw joins with a unit of either version.
SectionList skeleton_like(Dwarf_Die original, const std::string& dwo_path) {
    std::string abbreviations = {1, DW_TAG_compile_unit, DW_CHILDREN_no};
    std::string unit;
    put_fixed(unit, uint16_t{4});   // the version
    put_fixed(unit, uint32_t{0});   // where the abbreviations are
    unit += {sizeof(uint64_t), 1};  // the size of an address, and the entry's abbreviation
    const auto declare = [&](unsigned attribute, unsigned form) {
        put_leb128(abbreviations, attribute);
        put_leb128(abbreviations, form);
    };
    declare(DW_AT_GNU_dwo_name, DW_FORM_string);
    unit.append(dwo_path).push_back('\0');
    declare(DW_AT_GNU_dwo_id, DW_FORM_data8);
    put_fixed(unit, unit_id_of(original));
    declare(DW_AT_low_pc, DW_FORM_addr);
    Dwarf_Addr base = 0;
    dwarf_lowpc(&original, &base);
    put_fixed(unit, base);
    const auto own_number = [&](unsigned name) {
        Dwarf_Attribute attribute;
        Dwarf_Word number = 0;
        dwarf_formudata(dwarf_attr(&original, name, &attribute), &number);
        return number;
    };
    declare(DW_AT_GNU_addr_base, DW_FORM_data8);
    put_fixed(unit, own_number(DW_AT_addr_base) + own_number(DW_AT_GNU_addr_base));
    declare(DW_AT_GNU_ranges_base, DW_FORM_data8);
    put_fixed(unit, own_number(DW_AT_GNU_ranges_base));
    abbreviations.append(3, '\0');

    std::string info;
    put_fixed(info, static_cast<uint32_t>(unit.size()));
    return {{".debug_info", info + unit}, {".debug_abbrev", abbreviations}};
}

std::optional<Dwarf_Die> joined_half(Dwarf_CU* skeleton) {
    Dwarf_Die split{};
    dwarf_cu_info(skeleton, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    return split.addr != nullptr ? std::optional(split) : std::nullopt;
}

SectionList sections_of_dwo(const fs::path& path) {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) return {};
    const std::unique_ptr<ElfFile> file = ElfFile::open(path);
    if (file == nullptr) return {};
    InflatedSections inflated;
    SectionList sections;
    for (const ElfSection& section : file->sections()) {
        if (section.name.starts_with(".debug_"))
            sections.emplace_back(section.name, bytes_of(inflated.contents(*file, section)));
    }
    return sections;
}

}  // namespace

SplitUnits::SplitUnits(const ElfFile& file, std::string binary_path, std::vector<std::string> folders)
    : file_(file), binary_path_(std::move(binary_path)), folders_(std::move(folders)) {}

std::string SplitUnits::dwo_name_of(Dwarf_Die unit) {
    return die_text(unit, DW_AT_dwo_name) + die_text(unit, DW_AT_GNU_dwo_name);
}

void SplitUnits::open_package() {
    std::error_code error;
    const fs::path binary = binary_path_;
    std::vector<fs::path> stems = {binary, fs::canonical(binary, error), file_.path(),
                                   fs::path(file_.path()).replace_extension()};
    for (const std::string& folder : folders_) stems.push_back(folder / binary.filename());
    for (const fs::path& stem : stems) {
        package_file_ = stem.empty() ? nullptr : ElfFile::open(stem.string() + ".dwp");
        if (package_file_ == nullptr) continue;
        package_.emplace(
            [this](std::string_view name) { return bytes_of(inflated_.contents(*package_file_, name)); });
        return;
    }
}

Dwarf_Die SplitUnits::other_half(Dwarf_Die skeleton) {
    std::error_code error;
    const fs::path name = dwo_name_of(skeleton);
    const fs::path folder = fs::canonical(file_.path(), error).parent_path();
    std::vector<fs::path> paths = {folder / name, folder / die_text(skeleton, DW_AT_comp_dir) / name};
    // libdw opens these two paths without checking what they are, and would wait for ever on a FIFO.
    if (!fs::is_other(paths[0], error) && !fs::is_other(paths[1], error)) {
        if (const std::optional<Dwarf_Die> half = joined_half(skeleton.cu)) return *half;
    }

    if (!std::exchange(has_sought_package_, true)) open_package();
    if (package_) {
        if (const std::optional<Dwarf_Die> half = join(skeleton, package_->extract(unit_id_of(skeleton))))
            return *half;
    }
    paths.push_back(folder / name.filename());
    for (const std::string& given : folders_)
        paths.insert(paths.end(), {given / name, given / name.filename()});
    for (const fs::path& path : paths) {
        if (const std::optional<Dwarf_Die> half = join(skeleton, sections_of_dwo(path))) return *half;
    }
    throw Error("{} is missing or from another build", name.string());
}

std::optional<Dwarf_Die> SplitUnits::join(Dwarf_Die skeleton, const SectionList& unit) {
    if (unit.empty()) return std::nullopt;
    const Descriptor dwo = memory_file(elf_image_of(unit));
    SectionList sections = skeleton_like(skeleton, fmt::format("/proc/self/fd/{}", dwo.get()));
    // These are large, so they get one byte in the image, and libelf is then told where the real ones are.
    const size_t first_shared = sections.size() + 1;
    for (const std::string_view name : kSharedSections) sections.emplace_back(name, " ");

    StandIn& stand_in = stand_ins_.emplace_back();
    stand_in.image = elf_image_of(sections);
    stand_in.elf.reset(elf_memory(stand_in.image.data(), stand_in.image.size()));
    for (size_t index = 0; index < std::size(kSharedSections); ++index) {
        if (const Elf_Data* real = inflated_.contents(file_, kSharedSections[index]))
            replace_contents(elf_getscn(stand_in.elf.get(), first_shared + index), real->d_buf, real->d_size);
    }
    stand_in.dwarf.reset(dwarf_begin_elf(stand_in.elf.get(), DWARF_C_READ, nullptr));
    Dwarf_CU* copy = nullptr;
    dwarf_get_units(stand_in.dwarf.get(), nullptr, &copy, nullptr, nullptr, nullptr, nullptr);
    std::optional<Dwarf_Die> half = joined_half(copy);
    if (!half) stand_ins_.pop_back();
    return half;
}

}  // namespace memreel::symbols
