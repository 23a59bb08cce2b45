#include "query/summary/report.hpp"

#include <future>

#include "cli/report/chart.hpp"
#include "cli/report/level_curve.hpp"
#include "query/seek/site_totals.hpp"

namespace memreel::cli {

Report::Report(const store::Trace& opened, ReportOptions chosen)
    : trace(opened),
      options(std::move(chosen)),
      heaps(trace, options.heap),
      peak(query::peak_of(trace, heaps)) {
    // Figures and names take about equally long, and need nothing of each other.
    const auto summed =
        std::async(std::launch::async, [&] { return query::site_totals(trace, peak.step); }).share();
    std::future<std::optional<query::ResidentMemory>> explained;
    if (heaps.is_total())
        explained =
            std::async(std::launch::async, [&, summed] { return resident_at_its_peak(trace, summed.get()); });
    std::future<std::vector<uint64_t>> curve;
    if (options.width != 0)
        curve = std::async(std::launch::async,
                           [&] { return level_curve(trace, heaps, chart_columns(trace, width())); });
    query::SiteNames names(trace, options.wrappers);
    HotSites sites(trace, heaps, names);
    const std::vector<SiteTotal> end_totals =
        query::site_totals(trace, trace.ending() ? trace.steps() : query::end_of(trace).step);
    const std::vector<SiteTotal>& peak_totals = summed.get();

    const uint64_t top = options.top.value_or(kDefaultListed);
    at_peak = sites.rank(peak_totals, query::Measure::kLive, top);
    suppressions = query::read_suppressions(options.suppression_files);
    std::vector<SiteTotal> left = end_totals;
    for (size_t site = 0; site < left.size(); ++site) {
        if (!sites.selected(site)) left[site] = {};
        end_bytes += left[site].live_bytes;
    }
    query::suppress(trace, suppressions, left);
    at_end = sites.rank(left, query::Measure::kLive, top);
    by_allocations = sites.rank(end_totals, query::Measure::kAllocated, top);
    heap_summaries = summarize_heaps(trace, heaps, end_totals);
    anomalies = group_anomalies(trace, heaps, names);
    gaps = find_gaps(trace, sites, peak_totals, end_totals);
    if (curve.valid()) levels = curve.get();
    if (!heaps.is_total()) return;
    larger = larger_process(trace);
    resident = explained.get();
}

}  // namespace memreel::cli
