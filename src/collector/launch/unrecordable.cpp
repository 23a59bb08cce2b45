#include "collector/launch/unrecordable.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.hpp"
#include "collector/launch/preload.hpp"
#include "collector/machine.hpp"
#include "collector/proc.hpp"
#include "ring/static_note.hpp"
#include "symbols/elf/elf_file.hpp"

namespace memreel::collector {
namespace {

constexpr int kMaxInterpreters = 4;  // as in the kernel

// The loader ignores LD_PRELOAD in a program that gains privileges.
bool gains_privileges(const File& file, uint32_t launcher) {
    struct stat status {};
    struct statvfs mount {};
    if (fstat(file.descriptor(), &status) != 0 || fstatvfs(file.descriptor(), &mount) != 0) return false;
    if ((mount.f_flag & ST_NOSUID) != 0) return false;
    const bool changes_id = ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
                            ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid());
    return (changes_id && status_field(launcher, "NoNewPrivs") != "1") ||
           (getuid() != 0 && fgetxattr(file.descriptor(), "security.capability", nullptr, 0) > 0);
}

bool has_interpreter(const symbols::ElfFile& elf) {
    GElf_Phdr segment{};
    for (int i = 0; gelf_getphdr(elf.elf(), i, &segment) != nullptr; ++i) {
        if (segment.p_type == PT_INTERP) return true;
    }
    return false;
}

// A loader has no interpreter, but when it is run as a command it still honours LD_PRELOAD. glibc's and
// musl's export this function for debuggers.
bool is_loader(const symbols::ElfFile& elf) {
    const symbols::ElfSection* names = elf.section(".dynstr");
    return names != nullptr &&
           symbols::bytes_of(elf_getdata(names->handle, nullptr)).find("_dl_debug_state") !=
               std::string::npos;
}

// By its segments, since a program may have been stripped of its table of sections too.
bool has_static_recorder(const symbols::ElfFile& elf, const File& file) {
    constexpr size_t kMaxNoteBytes = 64 << 10;
    constexpr ring::StaticNote kNote;
    const std::string_view note(reinterpret_cast<const char*>(&kNote), sizeof kNote);
    GElf_Phdr segment{};
    for (int i = 0; gelf_getphdr(elf.elf(), i, &segment) != nullptr; ++i) {
        if (segment.p_type == PT_NOTE &&
            file.read_at(segment.p_offset, std::min(segment.p_filesz, kMaxNoteBytes)).find(note) != note.npos)
            return true;
    }
    return false;
}

Unrecordable unrecordable(const std::string& path, std::string_view cause, std::string_view cure,
                          bool rejects_preload = false) {
    return {fmt::format("{} {}, so its memory cannot be recorded. {}.", path, cause, cure), rejects_preload};
}

std::optional<Unrecordable> inspect(const std::string& path, uint32_t launcher, int interpreters) {
    const File file(path, O_RDONLY | O_NONBLOCK);
    if (const std::string line = file.read_at(0, 256); line.starts_with("#!")) {
        const size_t begin = line.find_first_not_of(" \t", 2);
        if (begin == std::string::npos || interpreters == kMaxInterpreters) return std::nullopt;
        return inspect(line.substr(begin, line.find_first_of(" \t\n", begin) - begin), launcher,
                       interpreters + 1);
    }
    const std::unique_ptr<symbols::ElfFile> elf = symbols::ElfFile::open(path);
    GElf_Ehdr header{};
    if (elf == nullptr || gelf_getehdr(elf->elf(), &header) == nullptr) return std::nullopt;
    if (header.e_machine != kElfMachine || header.e_ident[EI_CLASS] != ELFCLASS64) {
        return unrecordable(path, fmt::format("is not an {} program", kProcessor),
                            fmt::format("Build it for {}", kProcessor), true);
    }
    if (!has_interpreter(*elf) && !is_loader(*elf) && !has_static_recorder(*elf, file)) {
        return {
            {fmt::format("{} is statically linked without the recorder, so its memory cannot be recorded. "
                         "Link it dynamically, or with this option: {}",
                         path, static_link_option())}};
    }
    if (gains_privileges(file, launcher)) {
        return unrecordable(path, "is setuid, setgid or has capabilities",
                            "Record a copy of it, as the user that it needs to be");
    }
    return std::nullopt;
}

}  // namespace

std::optional<Unrecordable> why_unrecordable(const std::string& path, uint32_t launcher) {
    try {
        return inspect(path, launcher, 0);
    } catch (const Error&) {
        // A file that cannot be read is no verdict: exec will fail, or the program will be seen not to
        // connect.
        return std::nullopt;
    }
}

Unrecordable cut_off(const std::string& path) {
    return unrecordable(path,
                        "runs in a sandbox that forbids connecting to memreel, or in a network namespace "
                        "that memreel may not enter",
                        "Start memreel inside it, or as root");
}

}  // namespace memreel::collector
