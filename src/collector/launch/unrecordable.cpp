#include "collector/launch/unrecordable.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.hpp"
#include "collector/machine.hpp"
#include "symbols/elf/elf_file.hpp"

namespace memreel::collector {
namespace {

constexpr int kMaxInterpreters = 4;  // as in the kernel

// The loader ignores LD_PRELOAD in a program that gains privileges.
bool gains_privileges(const File& file) {
    struct stat status {};
    struct statvfs mount {};
    if (fstat(file.descriptor(), &status) != 0 || fstatvfs(file.descriptor(), &mount) != 0) return false;
    if ((mount.f_flag & ST_NOSUID) != 0) return false;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(file.descriptor(), "security.capability", nullptr, 0) > 0);
}

std::optional<std::string> loader_of(const symbols::ElfFile& elf, const File& file) {
    GElf_Phdr segment{};
    for (int i = 0; gelf_getphdr(elf.elf(), i, &segment) != nullptr; ++i) {
        if (segment.p_type == PT_INTERP)
            return file.read_at(segment.p_offset, std::min<size_t>(segment.p_filesz, 256));
    }
    return std::nullopt;
}

Unrecordable unrecordable(const std::string& path, std::string_view cause, std::string_view cure,
                          bool rejects_preload = false) {
    return {fmt::format("{} {}, so its memory cannot be recorded. {}.", path, cause, cure), rejects_preload};
}

std::optional<Unrecordable> inspect(const std::string& path, int interpreters) {
    const File file(path, O_RDONLY | O_NONBLOCK);
    if (const std::string line = file.read_at(0, 256); line.starts_with("#!")) {
        const size_t begin = line.find_first_not_of(" \t", 2);
        if (begin == std::string::npos || interpreters == kMaxInterpreters) return std::nullopt;
        return inspect(line.substr(begin, line.find_first_of(" \t\n", begin) - begin), interpreters + 1);
    }
    const std::unique_ptr<symbols::ElfFile> elf = symbols::ElfFile::open(path);
    GElf_Ehdr header{};
    if (elf == nullptr || gelf_getehdr(elf->elf(), &header) == nullptr) return std::nullopt;
    const std::optional<std::string> loader = loader_of(*elf, file);
    // The loader has no interpreter either, but when it is run as a command it still honours LD_PRELOAD.
    if (!loader && path.find("ld-linux") == std::string::npos && !path.ends_with("/ld.so")) {
        return unrecordable(path, "is statically linked", "Link it dynamically (without -static)");
    }
    if (header.e_machine != kElfMachine || header.e_ident[EI_CLASS] != ELFCLASS64) {
        return unrecordable(path, fmt::format("is not an {} program", kProcessor),
                            fmt::format("Build it for {}", kProcessor), true);
    }
    if (loader && loader->find("ld-musl") != std::string::npos)
        return unrecordable(path, "uses musl", "Build it for glibc", true);
    if (gains_privileges(file)) {
        return unrecordable(path, "is setuid, setgid or has capabilities",
                            "Record a copy of it, as the user that it needs to be");
    }
    return std::nullopt;
}

}  // namespace

std::optional<Unrecordable> why_unrecordable(const std::string& path) {
    try {
        return inspect(path, 0);
    } catch (const Error&) {
        // A file that cannot be read is no verdict: exec will fail, or the program will be seen not to
        // connect.
        return std::nullopt;
    }
}

Unrecordable explain_skip(const std::string& path, ring::SkipReason skip_reason,
                          const std::string& recorder) {
    if (skip_reason == ring::SkipReason::kRecorderUnreadable) {
        return unrecordable(path, "runs with a user or root folder that cannot read " + recorder,
                            "Make that file readable there");
    }
    return unrecordable(path, "runs in a network namespace or sandbox that cannot reach memreel",
                        "Start memreel inside it");
}

}  // namespace memreel::collector
