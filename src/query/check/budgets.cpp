#include "query/check/budgets.hpp"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "query/processes/comparable_heap.hpp"

namespace memreel::query {
namespace {

struct BudgetKind {
    std::string_view name;
    bool is_bytes;
    FunctionTotals Figures::*totals;
    std::optional<uint64_t> Limits::*limit;
    bool has_baseline;
};

// A baseline need not have a snapshot, and RSS differs from run to run.
constexpr BudgetKind kBudgetKinds[] = {
    {"peak", true, &Figures::peak, &Limits::peak, true},
    {"leaked", true, &Figures::leaked, &Limits::leaked, true},
    {"lost", true, &Figures::lost, &Limits::lost, false},
    {"allocations", false, &Figures::allocations, &Limits::allocations, true},
    {"rss", true, &Figures::resident, &Limits::resident, false}};

uint64_t with_tolerance(uint64_t amount, double tolerance) {
    // 29% of 100 is 29, though the nearest double to 0.29 is a little less.
    constexpr long double kRounding = 1 + 1e-15L;
    const long double limit = amount + std::floor(static_cast<long double>(amount) * tolerance * kRounding);
    return limit >= UINT64_MAX ? UINT64_MAX : static_cast<uint64_t>(limit);
}

// A row for each line that grew, in the functions that did.
std::vector<FunctionChange> grown_lines(const std::vector<FunctionChange>& functions) {
    std::vector<FunctionChange> lines;
    for (const FunctionChange& function : functions) {
        for (const LineChange& line : function.lines) {
            if (function.grew() && line.grew())
                lines.push_back({function.name, line.before, line.after, line.file, line.line});
        }
    }
    std::ranges::stable_sort(lines, std::greater(), &FunctionChange::distance);
    return lines;
}

// Without `before`, the limit is a fixed one.
Budget budget_of(const BudgetKind& kind, const FunctionTotals& totals, uint64_t limit,
                 const FunctionTotals* before) {
    Budget budget{kind.name, kind.is_bytes, totals.total, limit};
    if (before != nullptr) budget.baseline = before->total;
    if (budget.exceeded())
        budget.sites =
            grown_lines(before != nullptr ? diff_functions(*before, totals) : diff_functions({}, totals));
    return budget;
}

std::vector<ProcessChange> grown_processes(const BudgetKind& kind, const Usage& usage,
                                           const Usage* baseline) {
    const auto totals_of = [&](const Usage* of) {
        std::vector<ProcessTotals> totals;
        if (of == nullptr) return totals;
        for (const ProcessUsage& process : of->processes)
            totals.push_back({process.label, process.*kind.totals});
        return totals;
    };
    std::vector<ProcessChange> changes = diff_processes(totals_of(baseline), totals_of(&usage));
    std::erase_if(changes, std::not_fn(&ProcessChange::grew));
    for (ProcessChange& change : changes) change.functions = grown_lines(change.functions);
    return changes;
}

std::vector<ProcessChange> too_much_resident(const Usage& usage, uint64_t limit) {
    std::vector<ProcessChange> processes;
    for (const ProcessUsage& process : usage.processes) {
        if (process.resident.total > limit)
            processes.push_back({process.label, 1, 0, process.resident.total});
    }
    std::ranges::stable_sort(processes, std::greater(), &ProcessChange::after);
    return processes;
}

std::vector<Budget> budgets_of(const Usage& usage, const Usage* baseline, const Limits& limits) {
    std::vector<Budget> budgets;
    for (const BudgetKind& kind : kBudgetKinds) {
        const auto add = [&](uint64_t limit, const Usage* before) {
            Budget& budget = budgets.emplace_back(budget_of(
                kind, usage.*kind.totals, limit, before != nullptr ? &(before->*kind.totals) : nullptr));
            if (!budget.exceeded()) return;
            if (kind.totals == &Figures::resident) {
                budget.processes = too_much_resident(usage, limit);
            } else if (usage.traces > 1) {
                budget.processes = grown_processes(kind, usage, before);
            }
        };
        if (const std::optional<uint64_t>& limit = limits.*kind.limit) add(*limit, nullptr);
        if (baseline != nullptr && kind.has_baseline)
            add(with_tolerance((baseline->*kind.totals).total, limits.tolerance), baseline);
    }
    return budgets;
}

// Workers that run one command share their work by chance. So the largest is compared with the largest, the
// second with the second and so on, or all with the largest if their number has changed.
const FunctionTotals& counterpart_of(size_t process, const CommandMatch& match, const Usage& usage,
                                     const Usage& baseline, FunctionTotals Figures::*figure) {
    const auto rank_key = [&](size_t index) {
        return std::pair((usage.processes[index].*figure).total, index);
    };
    const auto is_larger = [&](size_t other) { return rank_key(other) > rank_key(process); };
    const ptrdiff_t rank =
        match.before.size() == match.after.size() ? std::ranges::count_if(match.after, is_larger) : 0;
    std::vector<size_t> before = match.before;
    std::ranges::nth_element(before, before.begin() + rank, std::greater(),
                             [&](size_t index) { return (baseline.processes[index].*figure).total; });
    return baseline.processes[before[static_cast<size_t>(rank)]].*figure;
}

// Adds a remark for each command that the baseline lacks.
std::vector<Budget> budgets_of_each(Usage& usage, const Usage* baseline, const Limits& limits) {
    const auto labels_of = [](const Usage* of) {
        std::vector<ProcessLabel> labels;
        if (of == nullptr) return labels;
        for (const ProcessUsage& process : of->processes) labels.push_back(process.label);
        return labels;
    };
    std::vector<Budget> budgets;
    for (const CommandMatch& match : match_by_command(labels_of(baseline), labels_of(&usage))) {
        if (baseline != nullptr && match.before.empty()) {
            usage.remarks.push_back({"The baseline has no process to compare this one with",
                                     absl::StrJoin(usage.processes[match.after.front()].label.command, " ")});
        }
        for (const size_t index : match.after) {
            const ProcessUsage& process = usage.processes[index];
            for (const BudgetKind& kind : kBudgetKinds) {
                const auto add = [&](uint64_t limit, const FunctionTotals* before) {
                    budgets.emplace_back(budget_of(kind, process.*kind.totals, limit, before)).process =
                        process.label;
                };
                if (const std::optional<uint64_t>& limit = limits.*kind.limit) add(*limit, nullptr);
                if (baseline == nullptr || match.before.empty() || !kind.has_baseline) continue;
                const FunctionTotals& before = counterpart_of(index, match, usage, *baseline, kind.totals);
                add(with_tolerance(before.total, limits.tolerance), &before);
            }
        }
    }
    return budgets;
}

// Fixed limits still hold for all heaps, and only the baseline's are about the one that both have.
Verdict check_with_other_heaps(const store::Trace& trace, const store::Trace& baseline,
                               CheckQuestion question, const ComparableHeap& common,
                               const Progress& progress) {
    Verdict verdict = check_budgets(trace, nullptr, question, progress);
    question.usage.heap = common.heap;
    question.limits = {.tolerance = question.limits.tolerance};
    Verdict compared = check_budgets(trace, &baseline, question, progress);
    std::ranges::move(compared.budgets, std::back_inserter(verdict.budgets));
    const auto add_new = [](std::vector<Remark>& to, const std::vector<Remark>& from) {
        for (const Remark& remark : from) {
            if (std::ranges::count(to, remark) == 0) to.push_back(remark);
        }
    };
    add_new(verdict.gaps, compared.gaps);
    add_new(verdict.usage.remarks, compared.usage.remarks);
    verdict.usage.remarks.insert(verdict.usage.remarks.begin(), {common.reason, common.trace});
    return verdict;
}

}  // namespace

Verdict check_budgets(const store::Trace& trace, const store::Trace* baseline, const CheckQuestion& question,
                      const Progress& progress) {
    if (baseline != nullptr) {
        const ComparableHeap common =
            comparable_heap(*baseline, trace, question.usage.heap, !question.usage.no_children);
        if (!common.reason.empty())
            return check_with_other_heaps(trace, *baseline, question, common, progress);
    }
    UsageQuestion asked = question.usage;
    asked.wants_lost = question.limits.lost.has_value();
    asked.wants_resident = question.limits.resident.has_value();
    Verdict verdict{usage_of(trace, asked, progress), question.limits.tolerance};
    if (question.limits.lost && !question.limits.leaked && baseline == nullptr)
        verdict.usage.suppressions = verdict.usage.lost_suppressions;
    std::optional<Usage> before;
    if (baseline != nullptr) before = usage_of(*baseline, question.usage, progress);
    // A misspelt heap would otherwise pass every budget.
    if (!verdict.usage.heap_problem.empty() && (!before || !before->heap_problem.empty()))
        throw Error("{}", verdict.usage.heap_problem);

    if (baseline != nullptr && baseline->process().sample_gap != 0)
        verdict.usage.remarks.push_back(
            {"The baseline is sampled, so its figures are estimates", before->path});

    const Usage* compared = before ? &*before : nullptr;
    verdict.budgets = asked.each_process ? budgets_of_each(verdict.usage, compared, question.limits)
                                         : budgets_of(verdict.usage, compared, question.limits);
    verdict.gaps = verdict.usage.gaps;
    if (before) verdict.gaps.insert(verdict.gaps.end(), before->gaps.begin(), before->gaps.end());
    return verdict;
}

size_t Verdict::exceeded() const {
    return static_cast<size_t>(std::ranges::count_if(budgets, &Budget::exceeded));
}

}  // namespace memreel::query
