#include "query/lifetimes/lifetime_sites.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "query/seek/moment.hpp"
#include "query/seek/parameters.hpp"
#include "query/tree/node_blocks.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxSharedCallers = 4;

// The sites of the catalog that make up one allocation site.
struct SitesOfLine {
    RankedLifetimes row;
    std::vector<size_t> sites;
};

std::vector<SitesOfLine> by_allocation_site(const Catalog& catalog, const Lifetimes& lifetimes,
                                            SiteNames& names) {
    AllocationSites sites(names);
    std::vector<SitesOfLine> lines;
    for (size_t index = 0; index < lifetimes.by_site.size(); ++index) {
        const SiteLifetimes& figures = lifetimes.by_site[index];
        if (figures.allocated.count == 0) continue;
        const size_t number = sites.number_of(catalog.sites[index]);
        if (number == lines.size()) lines.emplace_back().row.site = sites[number];
        lines[number].sites.push_back(index);
        RankedLifetimes& row = lines[number].row;
        row += figures;
        if (figures.allocated.count > row.busiest_count) {
            row.busiest_count = figures.allocated.count;
            row.busiest_stack = catalog.sites[index].stack;
        }
    }
    return lines;
}

std::vector<CallerShare> shares_by_caller(SiteNames& names,
                                          const absl::flat_hash_map<StackId, uint64_t>& counts) {
    std::vector<std::pair<StackId, uint64_t>> stacks(counts.begin(), counts.end());
    std::ranges::sort(stacks, {}, [](const auto& stack) { return std::pair(~stack.second, stack.first); });
    std::map<store::Location, size_t> positions;
    std::vector<CallerShare> shares;
    for (const auto& [stack, count] : stacks) {
        const std::vector<store::Location> callers = names.callers(stack, kMaxSharedCallers);
        if (callers.size() < 2) continue;
        const auto [position, added] = positions.try_emplace(callers[1], shares.size());
        if (added) shares.push_back({callers});
        CallerShare& share = shares[position->second];
        share.callers.erase(std::ranges::mismatch(share.callers, callers).in1, share.callers.end());
        share.count += count;
    }
    std::ranges::stable_sort(shares, std::greater(), &CallerShare::count);
    return shares;
}

}  // namespace

LifetimeReport lifetimes_of(const store::Trace& trace, const LifetimesQuestion& question,
                            const Progress& progress) {
    LifetimeOptions options{
        resolve_parameter("threshold", [&] { return resolve_duration(trace, question.threshold); })};
    LifetimeReport report{options.threshold};
    BlockCriteria criteria = question.criteria;
    if (question.node) {
        NodeBlocks blocks = blocks_of_node(trace, *question.node, progress);
        options.sites = std::move(blocks.sites);
        criteria = std::move(blocks.criteria);
        if (options.sites.empty()) return report;
    }
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    // Of the blocks from before the start, only the survivors are known, and they would skew every share.
    std::optional<std::string> since = question.since;
    if (!since && !question.until && start_of(trace).step != 0) since = "start";
    std::optional<BlockSelection> selection;
    if (since || question.until || !question.focus.empty() || !criteria.empty()) {
        options.selection = &selection.emplace(trace, allocated_between(trace, heaps, since, question.until),
                                               criteria, question.focus, std::nullopt, progress);
    }
    report.lifetimes = measure_lifetimes(trace, heaps, options, progress);
    if (question.limit == 0) return report;

    const Catalog& catalog = trace.catalog();
    SiteNames names(trace, question.wrappers);
    const std::vector<SitesOfLine> lines = by_allocation_site(catalog, report.lifetimes, names);
    // Leaves out the lines whose count is zero.
    const auto ranked_by = [&](auto order, auto count_of) {
        std::vector<const SitesOfLine*> ranked;
        for (const SitesOfLine& line : lines) {
            if (count_of(line.row) != 0) ranked.push_back(&line);
        }
        std::ranges::stable_sort(ranked, std::greater(),
                                 [&](const SitesOfLine* line) { return order(line->row); });
        ranked.resize(std::min<uint64_t>(ranked.size(), question.limit));
        std::vector<RankedLifetimes> rows;
        for (const SitesOfLine* line : ranked) {
            absl::flat_hash_map<StackId, uint64_t> counts;
            for (const size_t site : line->sites) {
                if (const uint64_t count = count_of(report.lifetimes.by_site[site]); count != 0)
                    counts[catalog.sites[site].stack] += count;
            }
            RankedLifetimes& row = rows.emplace_back(line->row);
            static_cast<MainCallers&>(row) = main_callers(names, counts);
            row.by_caller = shares_by_caller(names, counts);
        }
        return rows;
    };
    const auto short_lived = [](const SiteLifetimes& site) { return site.short_lived.count; };
    report.short_lived = ranked_by(short_lived, short_lived);
    report.reallocating =
        ranked_by([](const SiteLifetimes& site) { return std::pair(site.copied.bytes, site.reallocations); },
                  [](const SiteLifetimes& site) { return site.reallocations; });
    return report;
}

}  // namespace memreel::query
