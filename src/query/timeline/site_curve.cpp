#include "query/timeline/site_curve.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "query/seek/parameters.hpp"
#include "query/seek/rows.hpp"
#include "query/sites/stacks.hpp"
#include "query/timeline/stored_totals.hpp"
#include "query/tree/node_blocks.hpp"

namespace memreel::query {
namespace {

// Keeps, for each column, the levels at its highest moment.
class CurvePainter {
public:
    CurvePainter(const CurveOptions& options, std::vector<uint64_t> levels)
        : columns_(options.columns), held_(std::move(levels)), curves_(options.groups) {}

    void observe(Ticks time, const std::vector<uint64_t>& levels) {
        if (filled_ == 0 || time > column_end_)
            open(columns_.column_of(std::clamp(time, columns_.begin, columns_.end)));
        held_ = levels;
        if (const uint64_t sum = std::reduce(levels.begin(), levels.end()); sum > highest_) {
            highest_ = sum;
            for (size_t group = 0; group < curves_.size(); ++group) curves_[group].back() = levels[group];
        }
    }

    std::vector<std::vector<uint64_t>> finish() {
        open(columns_.count - 1);
        return std::move(curves_);
    }

private:
    void open(size_t column) {
        filled_ = column + 1;
        for (size_t group = 0; group < curves_.size(); ++group) curves_[group].resize(filled_, held_[group]);
        highest_ = std::reduce(held_.begin(), held_.end());
        column_end_ = columns_.last_time_of(column);
    }

    TimeColumns columns_;
    std::vector<uint64_t> held_;
    std::vector<std::vector<uint64_t>> curves_;
    size_t filled_ = 0;
    uint64_t highest_ = 0;  // in the last column
    Ticks column_end_ = 0;
};

std::vector<uint64_t> levels_of_groups(const CurveOptions& options, std::span<const SiteTotal> totals) {
    std::vector<uint64_t> levels(options.groups);
    for (size_t site = 0; site < totals.size(); ++site) {
        if (options.group_of_site[site] != CurveOptions::kNoGroup)
            levels[options.group_of_site[site]] += totals[site].live_bytes;
    }
    return levels;
}

std::vector<uint64_t> levels_after(const store::Trace& trace, const CurveOptions& options, Step step,
                                   const Progress& progress) {
    if (!options.accepts) return levels_of_groups(options, site_totals(trace, step));
    std::vector<SiteTotal> totals(trace.catalog().sites.size());
    const auto add = [&](std::span<const Block> blocks) {
        for (const Block& block : blocks)
            totals[index_of(block.site)].live_bytes += options.accepts(block) ? block.bytes() : 0;
    };
    for (const char* heap : {"", "mmap"})
        for_each_live_block(trace, step, {HeapSelection(trace, heap)}, add, progress);
    return levels_of_groups(options, totals);
}

}  // namespace

SiteCurves site_curves(const store::Trace& trace, const CurveOptions& options, const Progress& progress) {
    const TimeColumns& columns = options.columns;
    const Step begin = columns.begin == 0 ? start_of(trace).step : at_time(trace, columns.begin - 1).step;
    const Step end = at_time(trace, columns.end).step;
    std::vector<uint64_t> levels = levels_after(trace, options, begin, progress);
    CurvePainter painter(options, levels);

    const bool exact =
        begin >= end || options.accepts ||
        static_cast<size_t>(&trace.chunk_at(end - 1) - &trace.chunk_at(begin)) < options.max_chunks;
    if (exact) {
        const auto apply = [&](const Row& row, Step) {
            if (row.kind != RowKind::kNote) {
                const uint32_t group = options.group_of_site[index_of(row.block.site)];
                if (group != CurveOptions::kNoGroup && (!options.accepts || options.accepts(row.block)))
                    levels[group] += begins_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes();
            }
            if (completes_event(row.kind)) painter.observe(row.time, levels);
        };
        for_each_row(trace, begin, end, apply, progress);
    } else {
        const auto observe = [&](Step step, std::span<const SiteTotal> totals) {
            if (step != begin)
                painter.observe(trace.chunk_at(step - 1).last_time, levels_of_groups(options, totals));
        };
        for_each_stored_totals(trace, begin, end, observe, progress);
    }
    return {columns, painter.finish(), exact};
}

SiteCurves curve_of_node(const store::Trace& trace, const NodeCurveQuestion& question,
                         const Progress& progress) {
    CurveOptions options{columns_of(trace, question.span),
                         std::vector(trace.catalog().sites.size(), CurveOptions::kNoGroup)};
    const NodeBlocks blocks = blocks_of_node(trace, question.tree, progress);
    for (const SiteId site : blocks.sites) options.group_of_site[index_of(site)] = 0;
    const BlockSelection selection(trace, {heap_parameter(trace, question.tree.heap)}, blocks.criteria, {},
                                   std::nullopt, progress);
    if (!selection.goes_by_site())
        options.accepts = [&](const Block& block) { return selection.contains(block); };
    return site_curves(trace, options, progress);
}

LargestSites curves_of_largest_sites(const store::Trace& trace, const LargestSitesQuestion& question,
                                     const Progress& progress) {
    constexpr size_t kFunctions = 8;
    constexpr uint64_t kSampledMoments = 6;
    const Catalog& catalog = trace.catalog();
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    SiteNames names(trace, question.wrappers);
    std::vector<store::NameId> function_of_site;
    function_of_site.reserve(catalog.sites.size());
    for (const Site& site : catalog.sites)
        function_of_site.push_back(names.allocation_site(site.stack).function);

    // A function ranks by the most that it holds at the peak or at one of a few evenly spaced times.
    std::vector<Step> steps{peak_of(trace, heaps).step};
    const Ticks start = start_of(trace).time;
    for (uint64_t part = 1; part <= kSampledMoments; ++part)
        steps.push_back(at_time(trace, start + (trace.duration() - start) / kSampledMoments * part).step);
    absl::flat_hash_map<store::NameId, uint64_t> most;
    for (const Step step : steps) {
        const std::vector<SiteTotal> totals = site_totals(trace, step);
        absl::flat_hash_map<store::NameId, uint64_t> held;
        for (size_t site = 0; site < totals.size(); ++site) {
            if (totals[site].live_bytes != 0 && heaps.contains(catalog.sites[site].heap))
                held[function_of_site[site]] += totals[site].live_bytes;
        }
        for (const auto& [function, bytes] : held) most[function] = std::max(most[function], bytes);
    }
    std::vector<store::NameId> functions;
    for (const auto& [function, bytes] : most) functions.push_back(function);
    std::ranges::sort(functions, std::greater(),
                      [&](store::NameId function) { return std::pair(most[function], function); });
    functions.resize(std::min(functions.size(), kFunctions));

    CurveOptions options{.columns = columns_of(trace, question.span), .groups = functions.size() + 1};
    for (size_t site = 0; site < catalog.sites.size(); ++site) {
        const auto rank =
            static_cast<uint32_t>(std::ranges::find(functions, function_of_site[site]) - functions.begin());
        options.group_of_site.push_back(heaps.contains(catalog.sites[site].heap) ? rank
                                                                                 : CurveOptions::kNoGroup);
    }
    return {site_curves(trace, options, progress), std::move(functions)};
}

}  // namespace memreel::query
