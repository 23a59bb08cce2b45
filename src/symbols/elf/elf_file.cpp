#include "symbols/elf/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "symbols/dwarf/supplement.hpp"

namespace memreel::symbols {

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
    // Look before opening: opening a FIFO blocks, and opening a device can have effects.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return nullptr;
    if (!S_ISREG(status.st_mode)) throw Error("{} is not a regular file", path);
    Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!descriptor) throw errno_error("cannot open {}", path);
    return std::make_unique<ElfFile>(path, std::move(descriptor));
}

ElfFile::ElfFile(std::string path, Descriptor descriptor)
    : path_(std::move(path)), descriptor_(std::move(descriptor)) {
    [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
    if (::fstat(descriptor_.get(), &status_) != 0) throw errno_error("cannot read {}", path_);
    if (!S_ISREG(status_.st_mode)) throw Error("{} is not a regular file", path_);
    // Files in /proc have size 0, and reading some of them blocks.
    if (status_.st_size > 0) elf_.reset(elf_begin(descriptor_.get(), ELF_C_READ_MMAP_PRIVATE, nullptr));
    if (elf_kind(elf()) != ELF_K_ELF) throw Error("{} is not an ELF file", path_);

    size_t names = 0;
    elf_getshdrstrndx(elf(), &names);
    for (ElfSection next; (next.handle = elf_nextscn(elf(), next.handle)) != nullptr;) {
        if (gelf_getshdr(next.handle, &next.header) == nullptr) continue;
        const char* name = elf_strptr(elf(), names, next.header.sh_name);
        if (name == nullptr) continue;
        next.name = name;
        sections_.push_back(next);
    }
    if (sections_.empty()) throw Error("{} has no section table: it is cut short or packed", path_);
}

const ElfSection* ElfFile::section(std::string_view name) const {
    const auto found = std::ranges::find(sections_, name, &ElfSection::name);
    return found == sections_.end() || found->header.sh_type == SHT_NOBITS ? nullptr : &*found;
}

bool ElfFile::has_dwarf() const {
    return section(".debug_info") != nullptr || section(".zdebug_info") != nullptr;
}

std::string_view ElfFile::build_id() const {
    const void* bytes = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(elf(), &bytes);
    if (size > 0) return {static_cast<const char*>(bytes), static_cast<size_t>(size)};
    const ElfSection* supplement = section(".debug_sup");
    if (supplement == nullptr) return {};
    const auto link = read_supplement_link(bytes_of(elf_getdata(supplement->handle, nullptr)));
    return link && link->is_supplement ? link->checksum : std::string_view();
}

uint32_t ElfFile::checksum() const {
    size_t size = 0;
    const char* bytes = elf_rawfile(elf(), &size);
    return libdeflate_crc32(0, bytes, size);
}

bool ElfFile::changed() const {
    struct stat now {};
    return ::fstat(descriptor(), &now) != 0 || now.st_size != status_.st_size ||
           now.st_mtim.tv_sec != status_.st_mtim.tv_sec || now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec;
}

std::string_view bytes_of(const Elf_Data* data) {
    if (data == nullptr || data->d_buf == nullptr) return {};
    return {static_cast<const char*>(data->d_buf), data->d_size};
}

Descriptor memory_file(std::string_view bytes) {
    Descriptor file(memfd_create("memreel-symbols", MFD_CLOEXEC));
    if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
        throw errno_error("cannot unpack debug information");
    return file;
}

}  // namespace memreel::symbols
