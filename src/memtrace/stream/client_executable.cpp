#include "memtrace/stream/client_executable.hpp"

#include <filesystem>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "symbols/elf/elf_file.hpp"

namespace memreel::memtrace {
namespace {

// The start of the mangled name of MemTrace::InitCommon. Its parameters are left out, as they are mangled
// differently where size_t has 32 bits.
constexpr std::string_view kAnchorPrefix = "_ZN8MemTraceL10InitCommonE";
constexpr uint64_t kPageBytes = 4096;

std::optional<uint64_t> anchor_symbol(const symbols::ElfFile& file) {
    const symbols::ElfSection* const table = file.section(".symtab");
    Elf_Data* const data = table == nullptr ? nullptr : elf_getdata(table->handle, nullptr);
    std::optional<uint64_t> renamed;
    GElf_Sym symbol;
    for (int index = 0; data != nullptr && gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        const char* const text = elf_strptr(file.elf(), table->header.sh_link, symbol.st_name);
        const std::string_view name = text == nullptr ? "" : text;
        if (!name.starts_with(kAnchorPrefix)) continue;
        if (name.find('.') == std::string_view::npos) return symbol.st_value;
        // Link-time optimisation renames the function with one of these suffixes. Other suffixes, such as
        // .cold, mark a part or a copy, which has another address.
        const std::string_view suffix = name.substr(name.find('.'), name.rfind('.') - name.find('.'));
        if (suffix == ".lto_priv" || suffix == ".llvm") renamed = symbol.st_value;
    }
    return renamed;
}

uint64_t load_bias(const symbols::ElfFile& file, uint64_t anchor) {
    const std::optional<uint64_t> address = anchor_symbol(file);
    if (!address) {
        throw Error(
            "{} has no symbol MemTrace::InitCommon: give the client's executable before it was stripped, or "
            "its debug file",
            file.path());
    }
    GElf_Ehdr header{};
    gelf_getehdr(file.elf(), &header);
    const uint64_t bias = anchor - *address;
    if (header.e_type == ET_EXEC ? bias != 0 : bias % kPageBytes != 0)
        throw Error("{} is not the build that was recorded: MemTrace::InitCommon is at another address",
                    file.path());
    return bias;
}

}  // namespace

ClientExecutable place_executable(const std::string& path, uint64_t anchor) {
    const std::unique_ptr<symbols::ElfFile> file = symbols::ElfFile::open(path);
    if (file == nullptr) throw Error("cannot open {}: there is no such file", path);
    return {path, load_bias(*file, anchor)};
}

ClientExecutable find_executable(std::span<const std::string> folders, uint64_t anchor) {
    // The key is the build id and the load bias, so that an executable and its debug file count as one build.
    std::map<std::pair<std::string, uint64_t>, ClientExecutable> builds;
    for (const std::string& folder : folders) {
        std::error_code ignored;
        for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder, ignored)) {
            try {
                const std::unique_ptr<symbols::ElfFile> file = symbols::ElfFile::open(path);
                if (file == nullptr) continue;
                const ClientExecutable found{path, load_bias(*file, anchor)};
                const auto [build, added] =
                    builds.try_emplace({std::string(file->build_id()), found.load_bias}, found);
                if (file->has_dwarf()) build->second = found;
            } catch (const Error&) {
                // Most files in a folder are something else.
            }
        }
    }
    if (builds.empty()) throw Error("give the client's executable with --executable");
    if (builds.size() > 1) {
        throw Error("{} and {} both fit the recording: choose with --executable", builds.begin()->second.path,
                    builds.rbegin()->second.path);
    }
    return builds.begin()->second;
}

}  // namespace memreel::memtrace
