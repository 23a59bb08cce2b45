#include "symbols/distribution/packages.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "symbols/distribution/tool.hpp"
#include "symbols/elf/elf_file.hpp"

namespace memreel::symbols {
namespace {

namespace fs = std::filesystem;

// `dpkg-query --search` would first load the lists of all packages, which takes longer than a whole report.
std::string dpkg_owner_of(const fs::path& binary) {
    std::vector<fs::path> lists;
    std::error_code error;
    for (fs::directory_iterator entry("/var/lib/dpkg/info", error); entry != end(entry);
         entry.increment(error)) {
        if (entry->path().native().ends_with(".list")) lists.push_back(entry->path());
    }
    // Most packages are named like their files.
    const std::string likely = "/" + binary.filename().string().substr(0, 4);
    std::ranges::partition(
        lists, [&](const fs::path& list) { return list.native().find(likely) != std::string::npos; });
    // /lib and /bin are links into /usr, and a package may list either.
    const std::string line = binary.string().substr(binary.native().starts_with("/usr/") ? 4 : 0) + "\n";
    for (const fs::path& list : lists) {
        const File file(list, O_RDONLY);
        const std::string paths = file.read_at(0, file.size());
        if (paths.find("\n" + line) == std::string::npos && paths.find("\n/usr" + line) == std::string::npos)
            continue;
        const std::string package = list.stem();
        return package.substr(0, package.find(':'));  // without the architecture
    }
    return {};
}

std::string debian_debug_package(const std::string& owner) {
    // These two are older than Debian's automatic packages, and have kept their names.
    if (owner == "libc6" || owner == "libc-bin") return "libc6-dbg";
    if (const size_t python = owner.find("python3.");
        python == 0 || (python == 3 && owner.starts_with("lib")))
        return owner.substr(python, owner.find('-') - python) + "-dbg";
    return owner + "-dbgsym";
}

std::string rpm_owner_of(const fs::path& binary) {
    std::string owner;
    const ToolResult result = run_tool({"rpm", "--query", "--file", "--queryformat", "%{NAME}\\n", binary},
                                       {}, [&](const std::string& line) { owner = line; });
    return result == ToolResult::kSucceeded && owner.find(' ') == std::string::npos ? owner : "";
}

}  // namespace

std::string debug_package_of(const ModuleQuery& module) {
    std::error_code error;
    const fs::path binary = fs::canonical(module.path, error);
    // The user's own builds are the usual case, and would need the longest search.
    const bool may_be_packaged =
        std::ranges::any_of(std::initializer_list<const char*>{"/usr/", "/lib", "/bin/", "/sbin/"},
                            [&](const char* top) { return binary.native().starts_with(top); });
    if (!may_be_packaged || binary.native().starts_with("/usr/local/")) return {};
    try {
        const std::unique_ptr<ElfFile> file = ElfFile::open(binary);
        if (file == nullptr || file->build_id() != module.build_id) return {};
        if (const std::string owner = dpkg_owner_of(binary); !owner.empty())
            return debian_debug_package(owner);
        const std::string owner = rpm_owner_of(binary);
        return owner.empty() ? owner : owner + "-debuginfo";
    } catch (const Error&) {
        // It is only a hint.
        return {};
    }
}

}  // namespace memreel::symbols
