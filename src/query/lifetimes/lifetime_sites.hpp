#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/lifetimes/lifetimes.hpp"
#include "query/sites/main_callers.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/tree_question.hpp"

namespace memreel::query {

struct LifetimesQuestion {
    std::string heap;
    std::string threshold = "1ms";     // a block that ends within this is short-lived
    std::optional<TreeQuestion> node;  // only the blocks that were ever in this node; it has its own criteria
    std::vector<std::string> wrappers;
    uint64_t limit = UINT64_MAX;              // how many sites each ranking has
    std::optional<std::string> since, until;  // only blocks that were allocated between these
    std::vector<std::string> focus;
    BlockCriteria criteria;
};

// The part of a site's figure that came from one line of one caller.
struct CallerShare {
    std::vector<store::Location> callers;  // from the allocation site outwards, as far as all of it agrees
    uint64_t count = 0;
};

// The callers are weighed by what the ranking counts: short-lived blocks, or reallocations.
struct RankedLifetimes : SiteLifetimes, MainCallers {
    AllocationSite site;
    StackId busiest_stack{};  // the one with the most allocations
    uint64_t busiest_count = 0;
    std::vector<CallerShare> by_caller;  // the largest first
};

struct LifetimeReport {
    Ticks threshold = 0;
    Lifetimes lifetimes;
    std::vector<RankedLifetimes> short_lived;   // the most short-lived blocks first
    std::vector<RankedLifetimes> reallocating;  // the most bytes copied first
};

LifetimeReport lifetimes_of(const store::Trace& trace, const LifetimesQuestion& question,
                            const Progress& progress = {});

}  // namespace memreel::query
