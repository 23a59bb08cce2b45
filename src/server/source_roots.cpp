#include "server/source_roots.hpp"

#include <algorithm>
#include <climits>

#include "base/error.hpp"

namespace memreel::server {

namespace fs = std::filesystem;

SourceRoots::SourceRoots(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
        std::error_code error;
        roots_.push_back(fs::canonical(folder, error));
        if (!fs::is_directory(roots_.back(), error))
            throw Error("the source root {} is not a folder", folder);
    }
}

std::optional<fs::path> SourceRoots::find(const fs::path& named) const {
    if (named.native().size() > PATH_MAX) return std::nullopt;
    const std::string whole = named.lexically_normal();
    for (std::string_view end = whole; !end.empty();) {
        for (const fs::path& root : roots_) {
            std::error_code error;
            fs::path real = fs::canonical(root / end, error);
            const bool inside = std::ranges::mismatch(root, real).in1 == root.end();
            if (!error && inside && fs::is_regular_file(real, error)) return real;
        }
        const size_t slash = end.find('/');
        end = slash == std::string_view::npos ? "" : end.substr(slash + 1);
    }
    return std::nullopt;
}

}  // namespace memreel::server
