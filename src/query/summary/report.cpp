#include "query/summary/report.hpp"

#include <algorithm>
#include <future>
#include <span>

#include "query/resident/resident_samples.hpp"
#include "query/resident/uncounted.hpp"
#include "query/seek/dropped.hpp"
#include "query/seek/site_totals.hpp"
#include "query/sites/runtime_blocks.hpp"
#include "query/summary/coverage.hpp"
#include "query/summary/selected_levels.hpp"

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

// Whether all that is listed for the end is listed for the peak too, with about the same bytes.
bool is_like_peak(const Report& report) {
    const uint64_t slack = (report.at_peak.total.bytes - report.at_peak.set_aside.bytes) / 100;
    const auto is_near = [&](uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b) <= slack; };
    const auto is_listed = [&](const HotSite& site) {
        return std::ranges::any_of(report.at_peak.top, [&](const HotSite& other) {
            return other.heap == site.heap && other.location == site.location &&
                   is_near(other.amount.bytes, site.amount.bytes);
        });
    };
    return report.at_end.sites != 0 && is_near(report.at_peak.total.bytes, report.at_end.total.bytes) &&
           std::ranges::all_of(report.at_end.top, is_listed);
}

// Adds the rankings, the anomalies and the gaps. The totals are indexed by SiteId.
void add_sites(const store::Trace& trace, const ReportQuestion& question, const BlockFilter& range,
               SiteNames& names, std::span<const SiteTotal> peak_totals,
               std::span<const SiteTotal> end_totals, Report& report) {
    const HeapSelection& heaps = report.heaps;
    HotSites sites(trace, heaps, names);
    if (!question.ranks_exception_pool) sites.set_aside(exception_pool_sites(trace));
    report.at_peak = sites.rank(peak_totals, Measure::kLive, question.top);
    report.by_allocations = sites.rank(end_totals, Measure::kAllocated, question.top);

    std::vector<SiteTotal> left(end_totals.begin(), end_totals.end());
    const Catalog& catalog = trace.catalog();
    for (size_t site = 0; site < left.size(); ++site) {
        if (!heaps.contains(catalog.sites[site].heap)) left[site] = {};
        report.end_bytes += left[site].live_bytes;
    }
    suppress(trace, report.suppressions, left);
    report.at_end = sites.rank(left, Measure::kLive, question.top);
    report.end_is_like_peak = is_like_peak(report);

    report.anomalies = group_anomalies(trace, heaps, names, range.since, range.until);
    for (size_t index = 0; index < std::min<uint64_t>(report.anomalies.size(), question.top); ++index)
        report.anomalies[index].trace_origin(trace, names);
    report.failures = find_failures(trace, heaps, names, range.since, range.until);
    report.gaps = find_gaps(trace, heaps, names, peak_totals, end_totals);
}

// Resident memory, snapshots and other processes are left out, as they are not about these blocks alone.
Report report_on_some(const store::Trace& trace, const ReportQuestion& question, const Progress& progress) {
    Report report{.heaps = HeapSelection(trace, question.heap), .is_limited = true};
    const BlockFilter range = allocated_between(trace, report.heaps, question.since, question.until);
    const BlockSelection selection(trace, range, question.criteria, question.focus, std::nullopt, progress);
    const Moment end = at_step(trace, range.until);
    const Ticks first_time = std::max(trace.first_time(), at_step(trace, range.since).time);
    report.columns = {first_time, std::max(first_time, question.until ? end.time : trace.duration()),
                      question.chart_columns};
    SelectedLevels levels = levels_of(trace, selection, report.columns, progress);
    report.peak = levels.peak;
    report.levels = std::move(levels.columns);
    report.heap_summaries = std::move(levels.heaps);

    report.suppressions = read_suppressions(question.suppression_files);
    SiteNames names(trace, question.wrappers);
    SelectedTotals totals(trace, selection, progress);
    add_sites(trace, question, range, names, totals.live_at(report.peak.step), totals.at(end.step), report);
    return report;
}

}  // namespace

Report report_on(const store::Trace& trace, const ReportQuestion& question, const Progress& progress) {
    if (question.since || question.until || !question.focus.empty() || !question.criteria.empty())
        return report_on_some(trace, question, progress);
    Report report{.heaps = HeapSelection(trace, question.heap)};
    const HeapSelection& heaps = report.heaps;
    report.peak = peak_of(trace, heaps);
    report.columns = {trace.first_time(), trace.duration(), question.chart_columns};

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
    std::vector<SiteTotal> end_totals =
        site_totals(trace, trace.ending() ? trace.steps() : end_of(trace).step);
    add_dropped_allocations(trace, heaps, end_totals);
    const std::optional<DroppedPeak> dropped = higher_dropped_peak(trace, heaps);
    add_sites(trace, question, {heaps}, names, dropped ? dropped->totals : summed.get(), end_totals, report);
    summed.wait();
    if (dropped) {
        report.peak = start_of(trace);
        report.peak.time = dropped->time;
    }
    report.heap_summaries = summarize_heaps(trace, heaps, levels.get(), end_totals, question.dated_heaps);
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
            report.failed_process = find_failed_process(trace, family);
            report.larger = larger_process(trace, std::move(family.images));
        }
        report.resident = explained.get();
    }
    report.gaps.sentences.insert(report.gaps.sentences.begin(), not_counted.begin(), not_counted.end());
    return report;
}

}  // namespace memreel::query
