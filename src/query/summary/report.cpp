#include "query/summary/report.hpp"

#include <algorithm>
#include <future>
#include <span>

#include "query/resident/resident_samples.hpp"
#include "query/resident/uncounted.hpp"
#include "query/seek/site_totals.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::query {
namespace {

constexpr uint64_t kMaxBlocksExplained = 2'000'000;
constexpr size_t kMaxChartChunks = 10;

std::optional<ResidentMemory> resident_at_its_peak(const store::Trace& trace,
                                                   std::span<const SiteTotal> peak_totals) {
    uint64_t blocks = 0;
    for (const SiteTotal& site : peak_totals) blocks += site.live_blocks;
    if (blocks > kMaxBlocksExplained || !why_no_residency(trace).empty()) return std::nullopt;
    return explain_resident(trace, largest_sample(trace));
}

// Spares the report on a single process a look through its folder.
bool may_have_descendants(const store::Trace& trace) {
    if (has_children(trace)) return true;
    return trace.process().start == StartKind::kLaunch && trace.ending().value_or(Ending{}).images != 1;
}

std::optional<ProcessImage> larger_process(const store::Trace& trace, std::vector<ProcessImage> images) {
    const auto is_own = [&](const ProcessImage& image) {
        return image.process.start_ticks == trace.process().start_ticks;
    };
    // This image goes first, so that it wins a tie.
    std::ranges::partition(images, is_own);
    const ProcessImage& largest = most_telling(images);
    return is_own(largest) ? std::nullopt : std::optional(largest);
}

}  // namespace

Report report_on(const store::Trace& trace, const ReportQuestion& question) {
    Report report{.heaps = HeapSelection(trace, question.heap)};
    const HeapSelection& heaps = report.heaps;
    report.peak = peak_of(trace, heaps);
    report.columns = {0, trace.duration(), question.chart_columns};

    // Summing figures and reading names take about equally long, so they run side by side.
    const auto summed =
        std::async(std::launch::async, [&] { return site_totals(trace, report.peak.step); }).share();
    std::future<std::optional<ResidentMemory>> explained;
    if (heaps.is_total())
        explained =
            std::async(std::launch::async, [&, summed] { return resident_at_its_peak(trace, summed.get()); });
    std::future<std::string> uncounted;
    if (heaps.is_total() || heaps.name() == "malloc")
        uncounted = std::async(std::launch::async, [&] { return describe_uncounted_memory(trace); });
    const auto levels = std::async(std::launch::async, [&] { return HeapLevels(trace); }).share();
    std::future<Timeline> curve;
    if (question.chart_columns != 0) {
        curve = std::async(std::launch::async, [&, levels] {
            return levels.get().timeline({.columns = report.columns,
                                          .series = {heaps.heaps()},
                                          .max_chunks = kMaxChartChunks,
                                          .interpolate = true});
        });
    }

    report.suppressions = read_suppressions(question.suppression_files);
    std::future<LostTotals> divided;
    if (const store::SnapshotList snapshots = store::list_snapshots(trace); !snapshots.taken.empty()) {
        report.snapshot = snapshots.taken.back();
        if (snapshots.taken.back().blocks <= kMaxBlocksExplained) {
            divided = std::async(std::launch::async,
                                 [&, last = snapshots.taken.back(), rules = report.suppressions]() mutable {
                                     return lost_totals(trace, last, heaps, rules);
                                 });
        }
    }

    SiteNames names(trace, question.wrappers);
    HotSites sites(trace, heaps, names);
    const std::vector<SiteTotal> end_totals =
        site_totals(trace, trace.ending() ? trace.steps() : end_of(trace).step);
    const std::vector<SiteTotal>& peak_totals = summed.get();
    report.at_peak = sites.rank(peak_totals, Measure::kLive, question.top);
    report.by_allocations = sites.rank(end_totals, Measure::kAllocated, question.top);

    std::vector<SiteTotal> left = end_totals;
    const Catalog& catalog = trace.catalog();
    for (size_t site = 0; site < left.size(); ++site) {
        if (!heaps.contains(catalog.sites[site].heap)) left[site] = {};
        report.end_bytes += left[site].live_bytes;
    }
    suppress(trace, report.suppressions, left);
    report.at_end = sites.rank(left, Measure::kLive, question.top);

    report.heap_summaries = summarize_heaps(trace, heaps, levels.get(), end_totals, question.dated_heaps);
    report.anomalies = group_anomalies(trace, heaps, names);
    report.gaps = find_gaps(trace, heaps, names, peak_totals, end_totals);
    if (divided.valid()) report.lost = divided.get();
    if (curve.valid()) report.levels = curve.get().total;
    // What is not counted at all comes before what merely lacks a name.
    std::vector<std::string> not_counted;
    if (std::string sentence = uncounted.valid() ? uncounted.get() : ""; !sentence.empty())
        not_counted.push_back(std::move(sentence));
    if (heaps.is_total()) {
        if (may_have_descendants(trace)) {
            ProcessFamily family = family_of(trace);
            if (family.missing != 0) not_counted.push_back(describe_missing(family));
            report.larger = larger_process(trace, std::move(family.images));
        }
        report.resident = explained.get();
    }
    report.gaps.sentences.insert(report.gaps.sentences.begin(), not_counted.begin(), not_counted.end());
    return report;
}

}  // namespace memreel::query
