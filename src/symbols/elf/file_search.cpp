#include "symbols/elf/file_search.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "symbols/distribution/debuginfod.hpp"

namespace memreel::symbols {
namespace {

namespace fs = std::filesystem;

const std::string kSystemDebugFolder = "/usr/lib/debug";

std::string hex(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return text;
}

std::string base_name(const std::string& path) { return fs::path(path).filename(); }

// Returns the folder that really holds the file, behind any symbolic links.
std::string real_folder(const std::string& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return (error ? fs::path(path) : real).parent_path() / ".";
}

// Returns the address and size of the code, which are the same in a binary and its debug file.
std::pair<uint64_t, uint64_t> code_layout(const ElfFile& file) {
    const auto text = std::ranges::find(file.sections(), ".text", &ElfSection::name);
    if (text == file.sections().end()) return {};
    return {text->header.sh_addr, text->header.sh_size};
}

// Tries one place after another until it has found DWARF. It keeps each file of the right build that has more
// than those before it. docs/symbols.md lists the places.
class Finder {
public:
    Finder(std::string_view build_id, const SymbolSearch& search) : build_id_(build_id), search_(search) {}

    void try_descriptor(const std::string& path, int descriptor) {
        consider([&] {
            return std::make_unique<ElfFile>(path, Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)));
        });
    }

    void try_name(const std::string& path) {
        for (const auto& [from, to] : search_.remaps) {
            if (!path.starts_with(from)) continue;
            const std::string rest = path.substr(from.size());
            try_path(from.ends_with('/') && !to.ends_with('/') ? to + "/" + rest : to + rest);
        }
        try_path(path);
        for (const std::string& folder : search_.folders) {
            try_path(folder + "/" + path);
            try_path(folder + "/" + base_name(path));
        }
    }

    void try_build_id() {
        if (build_id_.empty()) return;
        const std::string id = hex(build_id_);
        const std::string name = fmt::format("/.build-id/{}/{}", id.substr(0, 2), id.substr(2));
        try_name(kSystemDebugFolder + name + ".debug");
        for (const std::string& folder : search_.folders) {
            try_path(folder + name + ".debug");
            try_path(folder + name);
        }
    }

    // The cache also has empty files, for what no server had, so nothing in it counts as a problem.
    void try_debuginfod(const std::string& name) {
        if (build_id_.empty()) return;
        quiet_ = true;
        std::vector<std::string> caches = debuginfod_caches();
        caches.insert(caches.begin(), search_.folders.begin(), search_.folders.end());
        for (const std::string& cache : caches) {
            for (const char* kind : {"debuginfo", "executable"})
                try_path(fmt::format("{}/{}/{}", cache, hex(build_id_), kind));
        }
        if (!done() && search_.download) try_path(search_.download(name, build_id_));
    }

    void try_debug_link() {
        if (link_name_.empty()) return;
        const std::string folder = real_folder(found_.files.front()->path());
        try_name(folder + "/" + link_name_);
        try_path(folder + "/.debug/" + link_name_);
        try_name(kSystemDebugFolder + folder + "/" + link_name_);
    }

    // With a build id, the file can be found under any name. Most files in a folder belong to other modules,
    // so a mismatch is not reported here.
    void try_all_in_folders() {
        if (build_id_.empty()) return;
        quiet_ = true;
        for (const std::string& folder : search_.folders) {
            std::error_code error;
            for (fs::directory_iterator entry(folder, error); !done() && entry != end(entry);
                 entry.increment(error)) {
                try_path(entry->path());
            }
        }
    }

    ModuleFiles finish() && {
        if (found_.files.empty() && found_.problem.empty()) found_.problem = "not found";
        return std::move(found_);
    }

private:
    bool done() const { return found_.dwarf != nullptr; }

    void try_path(const std::string& path) {
        consider([&] { return ElfFile::open(fs::path(path).lexically_normal()); });
    }

    template <class Opener>
    void consider(Opener open) {
        if (done()) return;
        try {
            std::unique_ptr<ElfFile> file = open();
            if (file && matches(*file)) keep(std::move(file));
        } catch (const Error& error) {
            set_problem(error.what());
        }
    }

    void set_problem(std::string problem) {
        if (!quiet_ && !found_.refused_build_id) found_.problem = std::move(problem);
    }

    bool matches(const ElfFile& file) {
        if (!build_id_.empty()) {
            const std::string_view id = file.build_id();
            if (id == build_id_) return true;
            set_problem(fmt::format("{} has {}, the trace needs {}", file.path(),
                                    id.empty() ? "no build id" : "build id " + hex(id), hex(build_id_)));
            found_.refused_build_id |= !quiet_;
            return false;
        }
        if (found_.files.empty()) return true;
        const ElfFile& binary = *found_.files.front();
        if (!file.has_dwarf() && file.section(".symtab") == nullptr) return false;
        if (link_name_.empty() ? code_layout(file) == code_layout(binary)
                               : file.checksum() == link_checksum_) {
            return true;
        }
        // The search may come upon the binary again, which never has its debug file's checksum. That is no
        // problem to report.
        std::error_code error;
        if (!fs::equivalent(file.path(), binary.path(), error)) {
            set_problem(fmt::format("{} is from another build than {}", file.path(), binary.path()));
        }
        return false;
    }

    void keep(std::unique_ptr<ElfFile> file) {
        const bool first = found_.files.empty();
        const bool more_symbols =
            first || (file->section(".symtab") != nullptr && found_.symbols->section(".symtab") == nullptr);
        if (!more_symbols && !file->has_dwarf()) return;
        if (first) {
            build_id_ = file->build_id();
            if (const char* name = dwelf_elf_gnu_debuglink(file->elf(), &link_checksum_)) link_name_ = name;
        }
        if (more_symbols) found_.symbols = file.get();
        if (file->has_dwarf()) found_.dwarf = file.get();
        const bool stripped = !file->has_dwarf() && file->section(".symtab") == nullptr;
        found_.files.push_back(std::move(file));
        if (stripped && found_.refused_build_id) return;  // it cannot stand in for the refused file
        found_.problem.clear();
        found_.refused_build_id = false;
    }

    std::string build_id_;
    const SymbolSearch& search_;
    std::string link_name_;
    GElf_Word link_checksum_ = 0;
    bool quiet_ = false;
    ModuleFiles found_;
};

}  // namespace

SymbolQuality ModuleFiles::quality() const {
    if (dwarf != nullptr) return SymbolQuality::kLines;
    if (symbols == nullptr) return SymbolQuality::kNone;
    if (symbols->section(".symtab") != nullptr || symbols->section(".gnu_debugdata") != nullptr)
        return SymbolQuality::kFunctions;
    return symbols->section(".dynsym") != nullptr ? SymbolQuality::kExportedOnly : SymbolQuality::kNone;
}

ModuleFiles find_module_files(const ModuleQuery& query, const SymbolSearch& search) {
    Finder finder(query.build_id, search);
    if (query.descriptor >= 0) finder.try_descriptor(query.path, query.descriptor);
    finder.try_name(query.path);
    finder.try_build_id();
    finder.try_debug_link();
    finder.try_name(query.path + ".debug");
    finder.try_all_in_folders();
    finder.try_debuginfod(query.path);
    return std::move(finder).finish();
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& owner, const std::string& name,
                                                std::string_view build_id, const SymbolSearch& search) {
    Finder finder(build_id, search);
    finder.try_name(fs::path(real_folder(owner.path())) / name);
    finder.try_build_id();
    finder.try_all_in_folders();
    finder.try_debuginfod(name);
    ModuleFiles found = std::move(finder).finish();
    if (found.files.empty()) throw Error("{} needs the dwz file {}: {}", owner.path(), name, found.problem);
    return std::move(found.files.back());
}

}  // namespace memreel::symbols
