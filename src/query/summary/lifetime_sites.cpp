#include "query/summary/lifetime_sites.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

std::vector<RankedLifetimes> by_allocation_site(const store::Trace& trace, const Lifetimes& lifetimes,
                                                const std::vector<std::string>& wrappers) {
    const Catalog& catalog = trace.catalog();
    SiteNames names(trace, wrappers);
    AllocationSites sites(names);
    std::vector<RankedLifetimes> rows;
    for (size_t index = 0; index < lifetimes.by_site.size(); ++index) {
        const SiteLifetimes& figures = lifetimes.by_site[index];
        if (figures.allocated.count == 0) continue;
        const size_t number = sites.number_of(catalog.sites[index]);
        if (number == rows.size()) rows.push_back({{}, sites[number]});
        RankedLifetimes& row = rows[number];
        row += figures;
        if (figures.allocated.count > row.busiest_count) {
            row.busiest_count = figures.allocated.count;
            row.busiest_stack = catalog.sites[index].stack;
        }
    }
    return rows;
}

// Leaves out the rows whose figure is zero.
std::vector<RankedLifetimes> ranked_by(auto figure, std::vector<RankedLifetimes> rows, uint64_t limit) {
    std::erase_if(rows, [&](const RankedLifetimes& row) { return figure(row) == decltype(figure(row)){}; });
    std::ranges::stable_sort(rows, std::greater(), figure);
    rows.resize(std::min<uint64_t>(rows.size(), limit));
    return rows;
}

}  // namespace

LifetimeReport lifetimes_of(const store::Trace& trace, const LifetimesQuestion& question,
                            const Progress& progress) {
    LifetimeOptions options{
        resolve_parameter("threshold", [&] { return resolve_duration(trace, question.threshold); })};
    LifetimeReport report{options.threshold};
    if (question.node) {
        options.sites = sites_of_node(trace, *question.node, progress);
        if (options.sites.empty()) return report;
    }
    report.lifetimes = measure_lifetimes(trace, heap_parameter(trace, question.heap), options, progress);
    if (question.limit == 0) return report;

    const std::vector<RankedLifetimes> rows = by_allocation_site(trace, report.lifetimes, question.wrappers);
    report.short_lived =
        ranked_by([](const RankedLifetimes& row) { return row.short_lived.count; }, rows, question.limit);
    report.reallocating =
        ranked_by([](const RankedLifetimes& row) { return std::pair(row.copied.bytes, row.reallocations); },
                  rows, question.limit);
    return report;
}

}  // namespace memreel::query
