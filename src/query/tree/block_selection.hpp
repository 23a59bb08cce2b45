#pragma once

#include <absl/container/flat_hash_map.h>

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "query/seek/live_blocks.hpp"

namespace memreel::query {

// The filters that the questions about blocks share, as the user gave them. Bounds are inclusive.
struct BlockCriteria {
    std::vector<std::string> threads;  // allocated by a thread of any of these names; `*` is a wildcard
    std::optional<std::string> min_size, max_size;
    // From a block's allocation to its free or reallocation, or else to the end of the trace.
    std::optional<std::string> min_lifetime, max_lifetime;
    // An unknown thread is taken for a typing mistake, unless the name was meant for another trace.
    bool allows_unknown_threads = false;

    bool empty() const { return threads.empty() && !min_size && !max_size && !min_lifetime && !max_lifetime; }
};

// The rows from `since` up to `until`, each of which is a time or missing. Blames them as parameters.
BlockFilter allocated_between(const store::Trace& trace, const HeapSelection& heaps,
                              const std::optional<std::string>& since,
                              const std::optional<std::string>& until);

// Says of any block of a trace whether a question is about it.
class BlockSelection {
public:
    // `focus` has patterns as FrameRules does. A bound on the lifetime makes this follow the filter's blocks
    // to their ends, and keep a bit for each. With `live_after`, it follows and selects only those that are
    // live after that many rows.
    BlockSelection(const store::Trace& trace, BlockFilter filter, const BlockCriteria& criteria = {},
                   const std::vector<std::string>& focus = {}, std::optional<Step> live_after = {},
                   const Progress& progress = {});

    const BlockFilter& filter() const { return filter_; }
    // Whether any of the site's blocks may be selected.
    bool contains(SiteId site) const { return sites_[index_of(site)] != 0; }
    bool contains(const Block& block) const {
        return contains(block.site) && block.size >= min_size_ && block.size <= max_size_ &&
               block.birth >= filter_.since && block.birth < filter_.until &&
               touches(block, filter_.addresses) && (!by_lifetime_ || has_lifetime(block.birth));
    }
    // Whether a block's site and birth alone decide, so that stored totals can answer.
    bool goes_by_site() const {
        return min_size_ == 0 && max_size_ == UINT64_MAX && !by_lifetime_ &&
               filter_.addresses == kAllAddresses;
    }
    // Whether it is all blocks of the filter's heaps.
    bool has_whole_heaps() const {
        return !leaves_out_sites_ && goes_by_site() && filter_.since == 0 && filter_.until == UINT64_MAX;
    }
    bool goes_by_lifetime() const { return by_lifetime_; }

private:
    static constexpr int kPageBits = 12;

    void keep_threads(const store::Trace& trace, const BlockCriteria& criteria);
    void keep_lifetimes(const store::Trace& trace, Ticks least, Ticks most, std::optional<Step> live_after,
                        const Progress& progress);
    bool has_lifetime(Step birth) const;

    BlockFilter filter_;
    std::vector<uint8_t> sites_;
    bool leaves_out_sites_ = false;
    uint64_t min_size_ = 0;
    uint64_t max_size_ = UINT64_MAX;
    bool by_lifetime_ = false;
    // Has a bit for each row that allocated a block of the right lifetime. Pages are made on demand.
    absl::flat_hash_map<Step, std::unique_ptr<std::bitset<1 << kPageBits>>> births_;
};

// Gives site_totals() of the selected blocks alone. A series of steps is quickest in ascending order.
class SelectedTotals {
public:
    SelectedTotals(const store::Trace& trace, const BlockSelection& selection, Progress progress = {})
        : trace_(trace), selection_(selection), progress_(std::move(progress)) {}

    // These are indexed by SiteId. live_at() leaves the figures of allocations at 0, and may be far quicker.
    std::vector<SiteTotal> at(Step step);
    std::vector<SiteTotal> live_at(Step step) const;

private:
    const store::Trace& trace_;
    const BlockSelection& selection_;
    Progress progress_;
    Step summed_until_ = 0;
    std::vector<SiteTotal> allocated_;
};

}  // namespace memreel::query
