#include "query/check/budgets.hpp"

#include <cmath>

namespace memreel::cli {
namespace {

struct Subject {
    std::string_view name;
    std::string_view metric;
    query::FunctionTotals Usage::*totals;
    std::optional<uint64_t> Limits::*limit;
};

constexpr Subject kSubjects[] = {{"peak", "bytes", &Usage::peak, &Limits::peak},
                                 {"leaked", "bytes", &Usage::leaked, &Limits::leaked},
                                 {"allocations", "allocations", &Usage::allocations, &Limits::allocations}};

uint64_t with_tolerance(uint64_t amount, double tolerance) {
    // 29% of 100 is 29, though the nearest double to 0.29 is a little less.
    constexpr long double kRounding = 1 + 1e-15L;
    const long double limit = amount + std::floor(static_cast<long double>(amount) * tolerance * kRounding);
    return limit >= UINT64_MAX ? UINT64_MAX : static_cast<uint64_t>(limit);
}

}  // namespace

Verdict::Verdict(const Usage& measured, const Usage* baseline, const Limits& limits)
    : usage(measured), tolerance(limits.tolerance), gaps(measured.gaps) {
    for (const Subject& subject : kSubjects) {
        const query::FunctionTotals& totals = usage.*subject.totals;
        const auto add = [&](uint64_t limit, const query::FunctionTotals* before) {
            Budget budget{subject.name, &metric_named(subject.metric), totals.total, limit};
            if (before != nullptr) budget.baseline = before->total;
            if (budget.exceeded()) {
                budget.sites = before != nullptr ? query::diff_functions(*before, totals)
                                                 : query::diff_functions({}, totals);
                std::erase_if(budget.sites, std::not_fn(&query::FunctionChange::grew));
            }
            budgets.push_back(std::move(budget));
        };
        if (const std::optional<uint64_t>& limit = limits.*subject.limit) add(*limit, nullptr);
        if (baseline != nullptr) {
            const query::FunctionTotals& before = baseline->*subject.totals;
            add(with_tolerance(before.total, tolerance), &before);
        }
    }
    if (baseline != nullptr) gaps.insert(gaps.end(), baseline->gaps.begin(), baseline->gaps.end());
}

size_t Verdict::exceeded() const {
    return static_cast<size_t>(std::ranges::count_if(budgets, &Budget::exceeded));
}

}  // namespace memreel::cli
