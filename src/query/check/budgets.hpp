#pragma once

#include "cli/args/metrics.hpp"
#include "query/check/usage.hpp"

namespace memreel::cli {

struct Limits {
    std::optional<uint64_t> peak, leaked, allocations;
    double tolerance = 0;  // of the baseline, as a fraction
};

// One figure against one limit.
struct Budget {
    std::string_view name;
    const Metric* metric = nullptr;
    uint64_t value = 0;
    uint64_t limit = 0;
    std::optional<uint64_t> baseline;
    // If it is exceeded, the largest first: those that grew, or without a baseline all.
    std::vector<query::FunctionChange> sites;

    bool exceeded() const { return value > limit; }
};

struct Verdict {
    Verdict(const Usage& measured, const Usage* baseline, const Limits& limits);

    size_t exceeded() const;
    bool passed() const { return exceeded() == 0 && gaps.empty(); }

    const Usage& usage;
    double tolerance;
    std::vector<Budget> budgets;
    std::vector<Remark> gaps;  // the baseline's too
};

// `top` is the number of sites listed for a budget.
std::string verdict_text(const Verdict& verdict, size_t top);
std::string verdict_markdown(const Verdict& verdict, size_t top);
void print_verdict_json(const Verdict& verdict);

}  // namespace memreel::cli
