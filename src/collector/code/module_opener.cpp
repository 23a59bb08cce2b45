#include "collector/code/module_opener.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "collector/proc.hpp"
#include "names/pattern.hpp"
#include "symbols/elf/elf_file.hpp"

namespace memreel::collector {
namespace {

constexpr std::chrono::seconds kTimeThatShowsLasting{2};

Descriptor open_module_file(const std::string& path) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

bool names_descriptor(const std::string& path) {
    return path.starts_with("/dev/fd/") || names::matches_pattern("^/proc/*/fd/", path);
}

bool is_build(const Descriptor& file, std::string_view build_id) {
    try {
        return symbols::ElfFile("the module", duplicate(file)).build_id() == build_id;
    } catch (const Error&) {
        return false;
    }
}

}  // namespace

void ModuleOpener::hold(uint64_t bias, const std::string& path) {
    // Many processes that load many libraries must leave descriptors for their traces.
    if (Opened opened = open_by_path(path); opened.file && opened.file.get() < sysconf(_SC_OPEN_MAX) / 2)
        held_[bias] = {std::move(opened), path, std::chrono::steady_clock::now()};
}

void ModuleOpener::release_lasting() {
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(held_, [&](const auto& entry) {
        const Held& held = entry.second;
        struct stat status {};
        return now - held.since > kTimeThatShowsLasting && !names_descriptor(held.loaded_as) &&
               fstat(held.opened.file.get(), &status) == 0 && status.st_nlink != 0;
    });
}

ModuleOpener::Opened ModuleOpener::open(const Module& module, Range range) {
    const std::string& path = module.path;
    if (auto held = held_.extract(module.base)) {
        // The recorder makes a relative path absolute. With another name, it is a later library at this
        // address.
        const auto name = [](const std::string& each) { return each.substr(each.rfind('/') + 1); };
        Held& found = held.mapped();
        if (found.loaded_as == path) return std::move(found.opened);
        if (!found.loaded_as.starts_with('/') && name(found.loaded_as) == name(path))
            return {std::move(found.opened.file), path};
    }
    Opened opened = open_by_path(path);
    if (opened.file && is_build(opened.file, module.build_id)) return opened;
    // It may have been loaded before the process changed its root.
    if (Descriptor file = open_module_file(path); file && is_build(file, module.build_id))
        return {std::move(file), path};
    if (Descriptor file = open_mapping(range)) return {std::move(file), path};
    // The search for symbols will say what is wrong with the file at the path.
    return {{}, path};
}

ModuleOpener::Opened ModuleOpener::open_by_path(const std::string& path) const {
    if (names_descriptor(path)) {
        const std::string link = fmt::format("/proc/{}/fd/{}", pid_, path.substr(path.rfind('/') + 1));
        std::error_code error;
        const std::string target = std::filesystem::read_symlink(link, error);
        return {open_module_file(link), error ? path : std::string(absl::StripSuffix(target, " (deleted)"))};
    }
    if (!path.starts_with('/')) return {open_module_file(fmt::format("/proc/{}/cwd/{}", pid_, path)), path};
    Descriptor file = open_module_file(path_in_root_of(pid_, path));
    return {file ? std::move(file) : open_module_file(path), path};
}

// This finds a file that was deleted or replaced before the recording began. It takes CAP_SYS_ADMIN or
// CAP_CHECKPOINT_RESTORE.
Descriptor ModuleOpener::open_mapping(Range range) const {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/map_files", pid_), error);
         entry != end(entry); entry.increment(error)) {
        const std::string name = entry->path().filename();
        uint64_t begin = 0;
        if (absl::SimpleHexAtoi(name.substr(0, name.find('-')), &begin) &&
            range.overlaps(Range::sized(begin, 1)))
            return open_module_file(entry->path());
    }
    return {};
}

}  // namespace memreel::collector
