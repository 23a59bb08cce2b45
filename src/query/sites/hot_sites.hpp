#pragma once

#include "query/seek/heap_selection.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/block_groups.hpp"

namespace memreel::cli {

// Live blocks rank by their bytes, and allocations by their number.
struct Amount {
    uint64_t bytes = 0;
    uint64_t count = 0;

    static Amount of(const SiteTotal& total, query::Measure measure) {
        return measure == query::Measure::kLive ? Amount{total.live_bytes, total.live_blocks}
                                                : Amount{total.allocated_bytes, total.allocations};
    }
    uint64_t weight(query::Measure measure) const { return measure == query::Measure::kLive ? bytes : count; }
    Amount& operator+=(const Amount& other) {
        bytes += other.bytes;
        count += other.count;
        return *this;
    }
};

// One line of code that asks one heap for memory, however it was reached.
struct HotSite {
    HeapId heap{};
    store::Location allocation_site;
    Amount amount;
    // Innermost first, for as long as one chain of functions has over half of the site's weight.
    std::vector<store::NameId> callers;
};

struct Ranking {
    query::Measure measure{};
    Amount total;
    size_t sites = 0;
    std::vector<HotSite> top;
};

class HotSites {
public:
    HotSites(const store::Trace& trace, const query::HeapSelection& heaps, query::SiteNames& names);

    // `totals` is indexed by SiteId.
    Ranking rank(std::span<const SiteTotal> totals, query::Measure measure, size_t most);

    // The frame in which the site's allocation site stands; none if the site has no stack or its heap is not
    // selected.
    std::optional<FrameId> asking_frame(size_t site) const;
    bool selected(size_t site) const { return group_of_[site] != kNoGroup; }

private:
    static constexpr uint32_t kNoGroup = UINT32_MAX;

    void find_allocation_sites();
    store::Location allocation_site_of(StackId stack) const;
    std::vector<store::NameId> main_callers(const absl::flat_hash_map<StackId, uint64_t>& weights);

    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    query::SiteNames& names_;
    std::vector<const store::Location*> in_frame_;  // the innermost that is no wrapper, if any
    std::vector<FrameId> allocation_sites_;         // by stack
    std::vector<uint32_t> group_of_;                // by site
    std::vector<HotSite> groups_;
};

}  // namespace memreel::cli
