#include "symbols/pe/pe_symbols.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/file.hpp"

namespace memreel::symbols {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestLlvm = 12;
constexpr int kNewestLlvm = 30;

// Debian's llvm-N packages give the program only under a name with their version.
std::vector<std::string> program_names() {
    std::vector<std::string> names{"llvm-symbolizer"};
    for (int version = kNewestLlvm; version >= kOldestLlvm; --version)
        names.push_back(fmt::format("llvm-symbolizer-{}", version));
    return names;
}

void run_symbolizer(const fs::path& image, const fs::path& questions, const fs::path& answers) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const absl::Cleanup destroy = [&] { posix_spawn_file_actions_destroy(&actions); };
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, questions.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, answers.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    const std::string object = "--obj=" + image.string();
    for (const std::string& name : program_names()) {
        const char* arguments[] = {name.c_str(), object.c_str(),        "--relative-address",
                                   "--inlines",  "--output-style=LLVM", nullptr};
        pid_t child = 0;
        if (posix_spawnp(&child, name.c_str(), &actions, nullptr, const_cast<char**>(arguments), environ) !=
            0)
            continue;
        int status = 0;
        while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
        }
        if (status != 0) throw Error("{} failed on it: the image or its PDB may be damaged", name);
        return;
    }
    throw Error("Windows symbols need llvm-symbolizer, which is not on the PATH: install the package llvm");
}

// `place` is FILE:LINE:COLUMN, and the file may have a drive's colon.
SourceLocation parse_location(const std::string& function, std::string place) {
    SourceLocation location{.function = function};
    place.resize(std::min(place.rfind(':'), place.size()));
    const size_t colon = place.rfind(':');
    if (colon != std::string::npos && absl::SimpleAtoi(place.substr(colon + 1), &location.line) &&
        !place.starts_with("??"))
        location.file = place.substr(0, colon);
    return location;
}

// An answer is two lines for each function, innermost first, and then an empty line.
std::vector<InlineChain> parse_answers(const fs::path& path) {
    std::vector<InlineChain> chains;
    std::ifstream in(path);
    InlineChain chain;
    for (std::string function, place; std::getline(in, function);) {
        if (function.empty()) {
            std::ranges::reverse(chain);
            chains.push_back(std::exchange(chain, {}));
        } else if (std::getline(in, place) && function != "??") {
            chain.push_back(parse_location(function, place));
        }
    }
    return chains;
}

}  // namespace

std::vector<InlineChain> resolve_pe(const PeFiles& files, std::span<const uint64_t> addresses) {
    if (files.image.empty() || (files.pdb.empty() && !files.identity.pdb_path.empty()))
        throw Error("{}", files.problem);

    // llvm-symbolizer cannot be told where a PDB is, but it looks beside the image. So both are linked into a
    // scratch folder.
    std::string scratch = fs::temp_directory_path() / "memreel-XXXXXX";
    if (::mkdtemp(scratch.data()) == nullptr) throw errno_error("cannot create {}", scratch);
    const absl::Cleanup remove = [&] {
        std::error_code ignored;
        fs::remove_all(scratch, ignored);
    };
    const fs::path folder = fs::path(scratch) / "module";
    fs::create_directory(folder);
    fs::create_symlink(fs::absolute(files.image), folder / "image");
    if (!files.pdb.empty())
        fs::create_symlink(fs::absolute(files.pdb), folder / windows_file_name(files.identity.pdb_path));

    std::string questions;
    for (const uint64_t address : addresses) questions += fmt::format("{:#x}\n", address);
    File(scratch + "/questions", O_WRONLY | O_CREAT).write_at(0, questions);
    run_symbolizer(folder / "image", scratch + "/questions", scratch + "/answers");
    std::vector<InlineChain> chains = parse_answers(scratch + "/answers");
    if (chains.size() != addresses.size())
        throw Error("llvm-symbolizer answered for {} of {} addresses", chains.size(), addresses.size());

    // Without a PDB or DWARF, llvm-symbolizer names the nearest export, which is seldom the right function.
    for (InlineChain& chain : chains) {
        if (files.pdb.empty() && !chain.empty() && chain.back().file.empty()) chain.clear();
    }
    if (files.pdb.empty() && std::ranges::all_of(chains, &InlineChain::empty))
        throw Error("{} was linked without debug information", files.image);
    return chains;
}

}  // namespace memreel::symbols
