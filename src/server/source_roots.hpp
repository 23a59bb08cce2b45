#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace memreel::server {

// The folders from which source files may be shown. A trace can name any path, so none is trusted.
class SourceRoots {
public:
    explicit SourceRoots(const std::vector<std::string>& folders);

    // The regular file under a root that has the longest end of `named` as its path, since the program
    // may have been built elsewhere. Links count where they lead.
    std::optional<std::filesystem::path> find(const std::filesystem::path& named) const;

private:
    std::vector<std::filesystem::path> roots_;
};

}  // namespace memreel::server
