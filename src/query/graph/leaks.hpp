#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "query/graph/typed_snapshot.hpp"
#include "query/seek/heap_selection.hpp"
#include "query/sites/suppressions.hpp"

namespace memreel::query {

// How a snapshot's bytes divide. As in LeakSanitizer, a suppressed block takes all that hangs from it along.
struct LostTotals {
    uint64_t lost_bytes = 0;
    uint64_t lost_count = 0;
    uint64_t reachable_bytes = 0;
    uint64_t reachable_count = 0;
    uint64_t suppressed_bytes = 0;
    uint64_t suppressed_count = 0;
    // From lost_totals() only: by site, the lost bytes and blocks of the leaks whose heads it allocated.
    std::vector<SiteTotal> by_head;
};

// The leaks of one kind whose heads have one stack.
struct LeakGroup {
    bool is_cycle = false;
    SiteId site{};
    StackId stack{};
    std::string type;  // of the heads; empty if unknown
    std::vector<std::string>
        cycle;           // of one of them: {"Session", "on_close", "Session"}; empty if nothing has a name
    uint64_t count = 0;  // heads, which is to say cycles for a group of cycles
    uint64_t own_bytes = 0;  // of the heads
    uint64_t bytes = 0;      // with all that hangs from them
    uint64_t blocks = 0;
    uint64_t address = 0;  // of one head
};

struct LeaksQuestion : SnapshotQuestion {
    std::vector<std::string> suppressions;  // files
};

struct Leaks : LostTotals {
    ChosenSnapshot chosen;
    std::vector<LeakGroup> groups;  // largest first
    std::vector<Suppression> suppressions;
};

Leaks find_leaks(const store::Trace& trace, const LeaksQuestion& question);
Json to_json(const store::Trace& trace, const Leaks& leaks);

// The totals of some heaps, which need no debug information. The rules are credited with what they suppress.
LostTotals lost_totals(const store::Trace& trace, const store::SnapshotRef& snapshot,
                       const HeapSelection& heaps, std::span<Suppression> rules);

// Groups the blocks outside `reached`. `visit`, if given, sees each leak, with its head first.
using LeakVisitor = std::function<void(const LeakGroup&, std::span<const NodeId>)>;
std::vector<LeakGroup> group_leaks(TypedSnapshot& snapshot, const NodeSet& reached,
                                   const LeakVisitor& visit = {});

// The keys that say which snapshot an answer is of.
Json snapshot_json(const ChosenSnapshot& chosen);
Json to_json(const store::Trace& trace, const LeakGroup& group);

}  // namespace memreel::query
