#pragma once

// The options that all questions about a snapshot take.

#include "cli/args/trace_argument.hpp"
#include "query/graph/typed_snapshot.hpp"

namespace memreel::cli {

inline Parameter snapshot_option(std::optional<std::string>& target, std::string_view by_default) {
    return option(
        "--at", "T",
        fmt::format("The snapshot of this name, or nearest to this time; by default the {}", by_default),
        target);
}

inline Parameter debug_folders_option(query::SnapshotQuestion& target) {
    return option("--symbols", "FOLDER", "Also look for binaries and debug files here",
                  target.search.folders);
}

}  // namespace memreel::cli
