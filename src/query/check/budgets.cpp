#include "query/check/budgets.hpp"

#include <cmath>

namespace memreel::query {
namespace {

struct BudgetKind {
    std::string_view name;
    bool is_bytes;
    FunctionTotals Usage::*totals;
    std::optional<uint64_t> Limits::*limit;
};

constexpr BudgetKind kBudgetKinds[] = {{"peak", true, &Usage::peak, &Limits::peak},
                                       {"leaked", true, &Usage::leaked, &Limits::leaked},
                                       {"lost", true, &Usage::lost, &Limits::lost},
                                       {"allocations", false, &Usage::allocations, &Limits::allocations}};

uint64_t with_tolerance(uint64_t amount, double tolerance) {
    // 29% of 100 is 29, though the nearest double to 0.29 is a little less.
    constexpr long double kRounding = 1 + 1e-15L;
    const long double limit = amount + std::floor(static_cast<long double>(amount) * tolerance * kRounding);
    return limit >= UINT64_MAX ? UINT64_MAX : static_cast<uint64_t>(limit);
}

std::vector<Budget> budgets_of(const Usage& usage, const Usage* baseline, const Limits& limits) {
    std::vector<Budget> budgets;
    for (const BudgetKind& kind : kBudgetKinds) {
        const FunctionTotals& totals = usage.*kind.totals;
        const auto add = [&](uint64_t limit, const FunctionTotals* before) {
            Budget budget{kind.name, kind.is_bytes, totals.total, limit};
            if (before != nullptr) budget.baseline = before->total;
            if (budget.exceeded()) {
                budget.sites =
                    before != nullptr ? diff_functions(*before, totals) : diff_functions({}, totals);
                std::erase_if(budget.sites, std::not_fn(&FunctionChange::grew));
            }
            budgets.push_back(std::move(budget));
        };
        if (const std::optional<uint64_t>& limit = limits.*kind.limit) add(*limit, nullptr);
        // A baseline need not have a snapshot.
        if (baseline != nullptr && kind.totals != &Usage::lost) {
            const FunctionTotals& before = baseline->*kind.totals;
            add(with_tolerance(before.total, limits.tolerance), &before);
        }
    }
    return budgets;
}

}  // namespace

Verdict check_budgets(const store::Trace& trace, const store::Trace* baseline, const CheckQuestion& question,
                      const Progress& progress) {
    UsageQuestion asked = question.usage;
    asked.wants_lost = question.limits.lost.has_value();
    Verdict verdict{usage_of(trace, asked, progress), question.limits.tolerance};
    if (question.limits.lost && !question.limits.leaked && baseline == nullptr)
        verdict.usage.suppressions = verdict.usage.lost_suppressions;
    std::optional<Usage> before;
    if (baseline != nullptr) before = usage_of(*baseline, question.usage, progress);
    // A misspelt heap would otherwise pass every budget.
    if (!verdict.usage.heap_problem.empty() && (!before || !before->heap_problem.empty()))
        throw Error("{}", verdict.usage.heap_problem);

    verdict.budgets = budgets_of(verdict.usage, before ? &*before : nullptr, question.limits);
    verdict.gaps = verdict.usage.gaps;
    if (before) verdict.gaps.insert(verdict.gaps.end(), before->gaps.begin(), before->gaps.end());
    return verdict;
}

size_t Verdict::exceeded() const {
    return static_cast<size_t>(std::ranges::count_if(budgets, &Budget::exceeded));
}

}  // namespace memreel::query
