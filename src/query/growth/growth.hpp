// What has grown between two instants. A site that frees as much as it allocates, such as a full cache, has
// not grown, however young its blocks are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "query/growth/trend.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/block_selection.hpp"

namespace memreel::query {

inline constexpr size_t kCurvePoints = 25;

struct GrowthQuestion {
    std::string since = "start";
    std::string until = "end";
    std::string heap;
    std::vector<std::string> focus;
    BlockCriteria criteria;
    std::vector<std::string> wrappers;
    bool by_stack = false;  // a row for each stack, and not for each allocation site
    // Also gives rows that have not changed, if they have live blocks or have allocated.
    bool lists_unchanged = false;
    uint64_t limit = UINT64_MAX;  // how many rows; the totals are those of all
};

// How some blocks have changed.
struct Change {
    int64_t delta_bytes = 0;
    int64_t delta_count = 0;
    double bytes_per_second = 0;
    uint64_t allocations = 0;
    // These two are at `until`.
    uint64_t live_bytes = 0;
    uint64_t live_count = 0;
    // The live bytes at kCurvePoints times, about evenly spaced from `since` to `until`.
    std::vector<uint64_t> curve;
    Trend trend = Trend::kFlat;
};

struct SiteGrowth : Change {
    AllocationSite site;
    StackId stack{};            // the one that has done most for the change
    std::vector<SiteId> parts;  // whose blocks these are
};

struct Growth {
    // A moment's time is the one that was asked for, which may be later than its last event.
    Moment since;
    Moment until;
    bool is_since_moved = false;  // it was before the start of the trace, which was dropped
    Change total;
    std::vector<SiteGrowth> sites;  // the most growth first, and so those that have shrunk last
    uint64_t unlisted_sites = 0;
    // Of all rows with the trend kSteady, listed or not.
    uint64_t steady_sites = 0;
    double steady_bytes_per_second = 0;
    // Of the blocks from before an attach. A site that has only replaced those seems to have grown.
    uint64_t freed_old_bytes = 0;
    std::vector<std::string> caveats;
};

Growth growth_of(const store::Trace& trace, const GrowthQuestion& question, const Progress& progress = {});

// Whether the heap was far larger in between than at `until`, as after a program has cleaned up.
bool has_fallen_since_peak(const Growth& growth);

Json to_json(const store::Trace& trace, const SiteGrowth& row);
Json to_json(const store::Trace& trace, const Growth& growth);

}  // namespace memreel::query
