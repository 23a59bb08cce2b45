#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/sites/stacks.hpp"
#include "query/summary/lifetimes.hpp"
#include "query/tree/tree_question.hpp"

namespace memreel::query {

struct LifetimesQuestion {
    std::string heap;
    std::string threshold = "1ms";     // a block that ends within this is short-lived
    std::optional<TreeQuestion> node;  // only the blocks that the sites of this node ever allocated
    std::vector<std::string> wrappers;
    uint64_t limit = UINT64_MAX;  // how many sites each ranking has
};

struct RankedLifetimes : SiteLifetimes {
    AllocationSite site;
    StackId busiest_stack{};  // the one with the most allocations
    uint64_t busiest_count = 0;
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
