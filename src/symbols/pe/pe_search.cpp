#include "symbols/pe/pe_search.hpp"

#include <absl/strings/match.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"

namespace memreel::symbols {
namespace {

namespace fs = std::filesystem;

std::string with_slashes(std::string path) {
    std::ranges::replace(path, '\\', '/');
    return path;
}

// Finds the regular file at a path, in any letter case. Returns an empty string if there is none.
std::string existing_file(const fs::path& wanted) {
    std::error_code ignored;
    fs::path found;
    for (const fs::path& piece : wanted) {
        fs::path next = found / piece;
        if (!fs::exists(next, ignored)) {
            const fs::directory_iterator entries(found.empty() ? "." : found, ignored);
            const auto match =
                std::find_if(begin(entries), end(entries), [&](const fs::directory_entry& entry) {
                    return absl::EqualsIgnoreCase(entry.path().filename().string(), piece.string());
                });
            if (match == end(entries)) return {};
            next = found / match->path().filename();
        }
        found = std::move(next);
    }
    return fs::is_regular_file(found, ignored) ? found.string() : std::string();
}

std::vector<std::string> places_of(const std::string& recorded, const SymbolSearch& search) {
    const std::string path = with_slashes(recorded);
    std::vector<std::string> places;
    for (const auto& [from, to] : search.remaps) {
        const std::string prefix = with_slashes(from);
        if (!absl::StartsWithIgnoreCase(path, prefix)) continue;
        places.push_back(to + (prefix.ends_with('/') ? "/" : "") + path.substr(prefix.size()));
    }
    for (const std::string& folder : search.folders) places.push_back(folder + "/" + windows_file_name(path));
    places.push_back(path);
    return places;
}

void find_image(const std::string& path, uint64_t image_size, const SymbolSearch& search, PeFiles& found) {
    found.problem = "not found: give its folder with --symbols, or use --remap";
    for (const std::string& place : places_of(path, search)) {
        const std::string file = existing_file(place);
        if (file.empty()) continue;
        try {
            PeIdentity identity = read_pe_identity(file);
            if (identity.image_size == image_size) {
                found = {file, std::move(identity)};
                return;
            }
            if (!found.image.empty()) continue;
            found.problem =
                fmt::format("{} may be another build: it takes {} bytes in memory, and the recorded one {}",
                            file, identity.image_size, image_size);
            found.image = file;
            found.identity = std::move(identity);
        } catch (const Error& cause) {
            if (found.image.empty()) found.problem = cause.what();
        }
    }
}

void find_pdb(const SymbolSearch& search, PeFiles& found) {
    const std::string name = windows_file_name(found.identity.pdb_path);
    std::vector<std::string> places = places_of(found.identity.pdb_path, search);
    places.insert(places.begin(), fs::path(found.image).replace_filename(name));
    for (const std::string& folder : search.folders)
        places.push_back(fmt::format("{}/{}/{}/{}", folder, name, found.identity.symbol_store_key(), name));

    std::string problem = fmt::format("{} was not found: give its folder with --symbols", name);
    for (const std::string& place : places) {
        const std::string file = existing_file(place);
        if (file.empty()) continue;
        try {
            found.refused_pdb = read_pdb_guid(file) != found.identity.pdb_guid;
            if (!found.refused_pdb) {
                found.pdb = file;
                return;
            }
            problem = fmt::format("{} is of another build than {}", file, found.image);
        } catch (const Error& cause) {
            problem = cause.what();
        }
    }
    found.problem = problem;
}

}  // namespace

std::string windows_file_name(const std::string& path) { return path.substr(path.find_last_of("/\\") + 1); }

PeFiles find_pe_files(const std::string& path, uint64_t image_size, const SymbolSearch& search) {
    PeFiles found;
    find_image(path, image_size, search, found);
    if (!found.identity.pdb_path.empty()) find_pdb(search, found);
    return found;
}

}  // namespace memreel::symbols
