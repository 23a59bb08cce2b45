#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "query/graph/holder_tree.hpp"
#include "query/graph/leaks.hpp"

namespace memreel::query {

struct HoldersQuestion : SnapshotQuestion {
    // Only holders whose name matches one of these patterns, and blocks that such a function allocated.
    std::vector<std::string> focus;
    size_t depth = SIZE_MAX;  // levels of holders, with the roots as the first
    // To compare with the snapshot at this time, or with one of another trace, or both.
    std::optional<std::string> since;
    const store::Trace* baseline = nullptr;
};

struct Holders {
    ChosenSnapshot chosen;
    Holder top;
    uint64_t lost_bytes = 0;
    std::vector<LeakGroup> leaks;  // largest first

    // If two snapshots are compared.
    std::optional<ChosenSnapshot> earlier;
    uint64_t earlier_lost_bytes = 0;
};

// What keeps the reachable blocks alive: by default in the largest snapshot, but with `since` in the last.
Holders find_holders(const store::Trace& trace, const HoldersQuestion& question);
Json to_json(const Holders& holders);

}  // namespace memreel::query
