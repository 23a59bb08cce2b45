#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "query/graph/leaks.hpp"

namespace memreel::query {

struct PathQuestion : SnapshotQuestion {
    uint64_t address = 0;  // anywhere in the block
};

struct PathStep {
    std::string label;  // the root, or the member of the step before that points here
    std::string type;
    std::string site_name;  // empty for the root
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t skipped = 0;  // blocks like this one between it and the step before, as in a long list

    std::string name() const;
};

struct HolderPath {
    ChosenSnapshot chosen;
    PathStep block;
    std::vector<PathStep> steps;    // from the root to the block; empty if that is lost
    std::optional<LeakGroup> leak;  // that a lost block is charged to
};

// The clearest path to a block, as OwnerTree defines it: by default in the largest snapshot. An Error if no
// block of the snapshot is at that address.
HolderPath find_holder_path(const store::Trace& trace, const PathQuestion& question);
Json to_json(const store::Trace& trace, const HolderPath& path);

}  // namespace memreel::query
