#include "query/diff/diff.hpp"

#include <absl/strings/match.h>

#include <algorithm>
#include <tuple>

#include "query/seek/dropped.hpp"
#include "query/seek/site_totals.hpp"
#include "query/sites/stable_names.hpp"

namespace memreel::query {

void FunctionTotals::add(const store::Trace& trace, std::span<const SiteTotal> sites, Figure figure,
                         const FrameRules& rules) {
    const Catalog& catalog = trace.catalog();
    FrameFilter filter(trace, rules);
    StableNames names(trace);
    for (size_t site = 0; site < sites.size(); ++site) {
        const uint64_t amount = sites[site].*figure;
        const StackId stack = catalog.sites[site].stack;
        if ((amount == 0 && sites[site].allocations == 0) || !filter.in_focus(stack)) continue;
        total += amount;
        const FrameFilter::Call allocation_site = filter.allocation_site(stack);
        if (allocation_site.stack == StackId::kEmpty) {
            functions["(no stack)"].amount += amount;
            functions["(no stack)"].lines[{}] += amount;
            continue;
        }
        const store::Location& location = filter.location(allocation_site);
        Function& function = functions[names.of(catalog[allocation_site.stack].frame, location)];
        function.amount += amount;
        function.lines[{trace.frames()[location.file], location.line}] += amount;
    }
}

FunctionTotals& FunctionTotals::operator+=(const FunctionTotals& other) {
    total += other.total;
    for (const auto& [name, added] : other.functions) {
        Function& function = functions[name];
        function.amount += added.amount;
        for (const auto& [place, amount] : added.lines) function.lines[place] += amount;
    }
    return *this;
}

std::vector<FunctionChange> diff_functions(const FunctionTotals& before, const FunctionTotals& after) {
    std::vector<FunctionChange> changes;
    const auto compare = [&](const std::string& name, const FunctionTotals::Function& old,
                             const FunctionTotals::Function& young) {
        if (old.amount == young.amount) return;
        FunctionChange change{.name = name,
                              .before = old.amount,
                              .after = young.amount,
                              .lines = diff_lines(old.lines, young.lines)};
        const LineChange& most = *std::ranges::find(change.lines, change.grew(), &LineChange::grew);
        change.file = most.file;
        change.line = most.line;
        changes.push_back(std::move(change));
    };
    const FunctionTotals::Function none;
    for (const auto& [name, function] : after.functions) {
        const auto old = before.functions.find(name);
        compare(name, old == before.functions.end() ? none : old->second, function);
    }
    for (const auto& [name, function] : before.functions) {
        if (!after.functions.contains(name)) compare(name, function, none);
    }
    std::ranges::stable_sort(changes, std::greater(), kGrowthOf);
    return changes;
}

Diff diff_traces(const store::Trace& before, const store::Trace& after, const DiffQuestion& question) {
    // A heap that neither trace has is a mistake, and HeapSelection throws the Error that explains it.
    if (!find_heaps(before, question.heap)) std::ignore = HeapSelection(after, question.heap);

    const auto measure = [&](const store::Trace& trace, Diff::Side& side) {
        FunctionTotals totals;
        const std::optional<HeapSelection> heaps = find_heaps(trace, question.heap);
        if (!heaps) return totals;
        try {
            const auto [at, sites] = totals_to_compare(trace, *heaps, question);
            totals.add(trace, sites, question.figure, question.frames);
            side = {at, totals.total};
        } catch (const Error& error) {
            throw Error("in {}: {}", trace.path(), error.what());
        }
        return totals;
    };
    Diff diff;
    const FunctionTotals old_totals = measure(before, diff.before);
    diff.changes = diff_functions(old_totals, measure(after, diff.after));
    return diff;
}

std::pair<Moment, std::vector<SiteTotal>> totals_to_compare(const store::Trace& trace,
                                                            const HeapSelection& heaps,
                                                            const DiffQuestion& question) {
    const bool is_live =
        question.figure == &SiteTotal::live_bytes || question.figure == &SiteTotal::live_blocks;
    if (is_live && absl::EqualsIgnoreCase(question.at, "peak")) {
        if (std::optional<DroppedPeak> peak = higher_dropped_peak(trace, heaps)) {
            Moment at = start_of(trace);
            at.time = peak->time;
            return {at, std::move(peak->totals)};
        }
    }
    const Moment at = resolve_time(trace, question.at, heaps);
    return {at, selected_totals(trace, heaps, at.step)};
}

std::vector<SiteTotal> selected_totals(const store::Trace& trace, const HeapSelection& heaps, Step step) {
    std::vector<SiteTotal> totals = site_totals(trace, step);
    const Catalog& catalog = trace.catalog();
    for (size_t site = 0; site < totals.size(); ++site) {
        if (!heaps.contains(catalog.sites[site].heap)) totals[site] = {};
    }
    add_dropped_allocations(trace, heaps, totals);
    return totals;
}

std::optional<HeapSelection> find_heaps(const store::Trace& trace, const std::string& name) {
    trace.catalog();  // damage is not to be taken for a missing heap
    try {
        return HeapSelection(trace, name);
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace memreel::query
