#include <absl/strings/str_join.h>

#include "cli/report/page.hpp"
#include "cli/report/resident_line.hpp"
#include "cli/text/format.hpp"
#include "query/summary/ending.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kScreenLines = 50;
constexpr size_t kRulesOnScreen = 8;

// How much a report shows.
struct Extent {
    size_t sites = 0;   // in each ranking
    size_t listed = 0;  // heaps and anomalies
    bool has_chart = true;
};

// The first of these that fits the screen is taken.
constexpr Extent kExtents[] = {{8, 8}, {7, 8}, {6, 8},        {5, 8},        {4, 8},        {3, 8},
                               {3, 5}, {3, 3}, {3, 3, false}, {3, 2, false}, {2, 1, false}, {1, 1, false}};
static_assert(kExtents[0].sites == query::ReportQuestion::kDefaultTop);

Lines launcher_lines(const Page& page) {
    const std::optional<query::ProcessImage>& larger = page.report.larger;
    if (!larger) return {};
    const std::optional<uint64_t>& resident = larger->peak_resident_bytes;
    const std::string line =
        fmt::format("Another process peaked at {}{}: {}", format_bytes(larger->peak_bytes),
                    resident ? ", with " + format_bytes(*resident) + " resident" : "",
                    shell_words(larger->process.command));
    return {styled(Style::kYellow, fit(line, page.width))};
}

Lines reachability_lines(const Page& page) {
    const std::optional<query::LostTotals>& split = page.report.lost;
    if (!page.report.snapshot || !split || split->lost_count + split->reachable_count == 0) return {};
    const std::string lost = split->lost_count == 0 ? "nothing"
                                                    : fmt::format("{} in {}", format_bytes(split->lost_bytes),
                                                                  counted(split->lost_count, "block"));
    return wrap(fmt::format("Snapshot {}: {} lost, {} held",
                            printable(query::describe_trigger(*page.report.snapshot)), lost,
                            format_bytes(split->reachable_bytes)),
                page.width);
}

Lines heading(const Page& page, const std::string& filters) {
    const std::string ending = query::describe_ending(page.trace);
    const std::string status =
        fit(fmt::format("  ({}{}{})", page.when(page.trace.duration()), ending.empty() ? "" : ", ", ending),
            page.width - 10);
    const std::vector<std::string>& command = page.trace.process().command;
    const std::string name = command.empty() ? printable(page.trace.path()) : shell_words(command);
    const std::string figures = fmt::format(
        "{}{} at {}, {} at the end, {}",
        page.report.heaps.is_total()
            ? "Peak "
            : fmt::format("Heap {}: peak ", fit(printable(page.report.heaps.name()), kHeapNameWidth)),
        format_bytes(page.report.at_peak.total.bytes), page.when(page.report.peak.time),
        format_bytes(page.report.end_bytes), counted(page.report.by_allocations.total.count, "allocation"));
    const std::string resident = page.report.heaps.is_total() && !page.report.is_limited
                                     ? resident_line(page.trace, page.report.resident, page.width)
                                     : "";
    const bool matches_nothing = page.report.is_limited && page.report.at_peak.total.count == 0 &&
                                 page.report.by_allocations.total.count == 0;
    return Lines{styled(Style::kBold, fit(name, page.width - width_of(status))) + status} +
           fatal_failure_lines(page) + (filters.empty() ? Lines() : wrap(filters, page.width)) +
           wrap(matches_nothing ? "No block matches." : figures, page.width) +
           (resident.empty() ? Lines() : wrap(resident, page.width)) + reachability_lines(page) +
           launcher_lines(page);
}

Lines lines_of_report(const store::Trace& trace, const query::Report& report, const ReportLayout& layout,
                      Extent extent) {
    const Page page{report, trace, layout.width(), extent.listed, layout.filter_options};
    const Lines chart = extent.has_chart ? chart_lines(page) : Lines();
    const Lines figures = Lines(chart.empty() ? 0 : 1) + chart + heap_lines(page) +
                          ranking_lines(page, extent.sites) + suppression_lines(page);
    // After a crash, an anomaly is most likely its cause.
    const bool has_crashed = trace.ending() && trace.ending()->kind == EndKind::kSignal;
    return heading(page, layout.filters) +
           (has_crashed ? anomaly_lines(page) + figures : figures + anomaly_lines(page)) +
           failure_lines(page) + gap_lines(page) + next_command_lines(page);
}

}  // namespace

std::string report_text(const store::Trace& trace, const query::Report& report, const ReportLayout& layout) {
    // Every suppression is listed, and a long file of them must not crowd out the sites.
    const size_t excess_rules =
        report.suppressions.size() - std::min(report.suppressions.size(), kRulesOnScreen);
    Lines lines;
    for (const Extent& extent : kExtents) {
        lines =
            lines_of_report(trace, report, layout, layout.top ? Extent{*layout.top, *layout.top} : extent);
        if (layout.top || lines.size() <= kScreenLines + excess_rules) break;
    }
    return absl::StrJoin(lines, "\n") + "\n";
}

}  // namespace memreel::cli
