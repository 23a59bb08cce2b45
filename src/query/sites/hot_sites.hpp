#pragma once

#include "query/seek/heap_selection.hpp"
#include "query/sites/main_callers.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/block_groups.hpp"

namespace memreel::query {

// The figures of a row in a ranking. Live blocks are ranked by their bytes, and allocations by their number.
struct Amount {
    uint64_t bytes = 0;
    uint64_t count = 0;

    static Amount of(const SiteTotal& total, Measure measure) {
        return measure == Measure::kLive ? Amount{total.live_bytes, total.live_blocks}
                                         : Amount{total.allocated_bytes, total.allocations};
    }
    uint64_t weight(Measure measure) const { return measure == Measure::kLive ? bytes : count; }
    Amount& operator+=(const Amount& other) {
        bytes += other.bytes;
        count += other.count;
        return *this;
    }
};

struct HotSite : AllocationSite, MainCallers {
    Amount amount;
};

struct Ranking {
    Measure measure{};
    Amount total;
    Amount set_aside;  // the part of the total that is of no ranked site
    size_t sites = 0;
    std::vector<HotSite> top;
};

// Ranks the allocation sites of some heaps.
class HotSites {
public:
    HotSites(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names);

    // These sites count in the totals of later rankings, and get no row.
    void set_aside(std::vector<SiteId> sites);

    // `totals` is indexed by SiteId.
    Ranking rank(std::span<const SiteTotal> totals, Measure measure, size_t limit);

private:
    static constexpr uint32_t kNoGroup = UINT32_MAX;

    bool selected(size_t site) const { return group_of_[site] != kNoGroup; }

    const Catalog& catalog_;
    SiteNames& names_;
    AllocationSites groups_;
    std::vector<uint32_t> group_of_;  // by SiteId
    std::vector<SiteId> set_aside_;
};

}  // namespace memreel::query
