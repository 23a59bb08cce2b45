#include "symbols/dwarf/debug_sections.hpp"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "symbols/dwarf/supplement.hpp"

namespace memreel::symbols {
namespace {

constexpr uint32_t kCompressZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks
// The most that each method can reach. zstd has blocks of 128 KiB that repeat one byte, in four bytes.
constexpr uint64_t kMaxDeflateRatio = 1032;
constexpr uint64_t kMaxZstdRatio = 32768;

bool is_unneeded(std::string_view name) {
    static constexpr std::array<std::string_view, 5> kPrefixes = {".debug_frame", ".debug_loc", ".debug_mac",
                                                                  ".debug_names", ".debug_pub"};
    return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Asks for huge pages, because faulting in small ones would add half to the time of inflating.
void* allocate(size_t size) {
    constexpr size_t kHugePage = size_t{2} << 20;
    if (size < kHugePage / 3) return std::malloc(size);
    size = (size + kHugePage - 1) / kHugePage * kHugePage;
    void* memory = std::aligned_alloc(kHugePage, size);
    if (memory != nullptr) ::madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

bool decompress(uint32_t method, std::string_view packed, char* out, size_t size) {
    if (method == kCompressZstd) return ZSTD_decompress(out, size, packed.data(), packed.size()) == size;
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    return method == ELFCOMPRESS_ZLIB && decompressor &&
           libdeflate_zlib_decompress(decompressor.get(), packed.data(), packed.size(), out, size, nullptr) ==
               LIBDEFLATE_SUCCESS;
}

}  // namespace

// Older releases of libdw read a section's data, and newer ones its raw data.
void replace_contents(Elf_Scn* section, void* bytes, size_t size) {
    for (Elf_Data* data : {elf_getdata(section, nullptr), elf_rawdata(section, nullptr)}) {
        if (data == nullptr) continue;
        data->d_buf = bytes;
        data->d_size = size;
        data->d_type = ELF_T_BYTE;
    }
}

DebugSections::DebugSections(ElfFile& file) {
    for (const ElfSection& section : file.sections()) {
        if (!section.name.starts_with(".debug_") || section.header.sh_type == SHT_NOBITS) continue;
        if (is_unneeded(section.name)) {
            GElf_Shdr header = section.header;
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section.handle, &header);
        } else {
            inflated_.contents(file, section);
        }
    }
    if (file.section(".debug_sup") != nullptr) use_gnu_references(file);
    dwarf_.reset(dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr));
    if (!dwarf_) throw Error("cannot read the debug information of {}: {}", file.path(), dwarf_errmsg(-1));
}

void DebugSections::use_gnu_references(const ElfFile& file) {
    const Elf_Data* abbreviations = inflated_.contents(file, ".debug_abbrev");
    if (abbreviations == nullptr) return;
    std::vector<std::span<char>> units;
    for (const char* name : {".debug_info", ".debug_types"}) {
        if (Elf_Data* data = inflated_.contents(file, name); !bytes_of(data).empty())
            units.emplace_back(static_cast<char*>(data->d_buf), data->d_size);
    }
    abbreviations_ = with_gnu_references(bytes_of(abbreviations), units);
    const ElfSection* section = file.section(".debug_abbrev");
    replace_contents((section != nullptr ? section : file.section(".zdebug_abbrev"))->handle,
                     abbreviations_.data(), abbreviations_.size());
}

Elf_Data* InflatedSections::contents(const ElfFile& file, std::string_view name) {
    if (const ElfSection* section = file.section(name)) return contents(file, *section);
    const ElfSection* old_style = file.section(".z" + std::string(name.substr(1)));
    if (old_style == nullptr) return nullptr;
    // It fails harmlessly for a section that is inflated already.
    elf_compress_gnu(old_style->handle, 0, 0);
    return elf_getdata(old_style->handle, nullptr);
}

Elf_Data* InflatedSections::contents(const ElfFile& file, const ElfSection& section) {
    GElf_Shdr header{};
    if (gelf_getshdr(section.handle, &header) != nullptr && (header.sh_flags & SHF_COMPRESSED) != 0) {
        inflate(file, section);
        header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
        gelf_update_shdr(section.handle, &header);
    }
    return elf_getdata(section.handle, nullptr);
}

void InflatedSections::inflate(const ElfFile& file, const ElfSection& section) {
    const auto damaged = [&] { return Error("section {} of {} is damaged", section.name, file.path()); };
    GElf_Chdr header;
    if (gelf_getchdr(section.handle, &header) == nullptr) throw damaged();
    Elf_Data* data = elf_getdata(section.handle, nullptr);
    std::string_view packed(static_cast<const char*>(data->d_buf), data->d_size);
    packed.remove_prefix(gelf_fsize(file.elf(), ELF_T_CHDR, 1, EV_CURRENT));
    const uint64_t max_ratio = header.ch_type == kCompressZstd ? kMaxZstdRatio : kMaxDeflateRatio;
    if (header.ch_size / max_ratio > packed.size()) throw damaged();

    // An extra zero byte ends any string that a damaged section leaves unterminated.
    char* bytes = static_cast<char*>(buffers_.emplace_back(allocate(header.ch_size + 1), std::free).get());
    if (bytes == nullptr) throw Error("section {} of {} does not fit in memory", section.name, file.path());
    if (!decompress(header.ch_type, packed, bytes, header.ch_size)) throw damaged();
    bytes[header.ch_size] = '\0';
    replace_contents(section.handle, bytes, header.ch_size);
}

}  // namespace memreel::symbols
