#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "query/check/usage.hpp"

namespace memreel::query {

struct Limits {
    std::optional<uint64_t> peak, leaked, allocations, lost;
    double tolerance = 0;  // by how much a figure may exceed the baseline's, as a fraction
    std::optional<uint64_t> resident;
};

struct CheckQuestion {
    UsageQuestion usage;
    Limits limits;
};

// One figure against one limit.
struct Budget {
    std::string_view name;
    bool is_bytes = false;  // or else a count
    uint64_t value = 0;
    uint64_t limit = 0;
    std::optional<uint64_t> baseline;
    // If it is exceeded: the lines that grew since the baseline, or without one all. The largest first.
    std::vector<FunctionChange> sites;
    // The same for each command of a process tree, with `functions` divided by line too.
    std::vector<ProcessChange> processes;
    std::optional<ProcessLabel> process;  // if the budget is for this one alone

    bool exceeded() const { return value > limit; }
};

struct Verdict {
    Usage usage;
    double tolerance = 0;
    std::vector<Budget> budgets;
    std::vector<Remark> gaps;  // of the usage and of the baseline

    size_t exceeded() const;
    bool passed() const { return exceeded() == 0 && gaps.empty(); }
};

// Holds a trace and its descendants to the limits, and to a baseline unless that is null.
Verdict check_budgets(const store::Trace& trace, const store::Trace* baseline, const CheckQuestion& question,
                      const Progress& progress = {});

}  // namespace memreel::query
