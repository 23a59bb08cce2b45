#include <absl/strings/str_join.h>

#include "cli/report/page.hpp"
#include "cli/report/resident_line.hpp"
#include "cli/text/format.hpp"
#include "query/summary/ending.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kScreenLines = 50;
constexpr size_t kMinSites = 3;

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

Lines heading(const Page& page) {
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
    const std::string resident =
        page.report.heaps.is_total() ? resident_line(page.trace, page.report.resident, page.width) : "";
    return Lines{styled(Style::kBold, fit(name, page.width - width_of(status))) + status} +
           wrap(figures, page.width) + (resident.empty() ? Lines() : wrap(resident, page.width)) +
           reachability_lines(page) + launcher_lines(page) +
           Lines(page.report.at_peak.total.bytes > 0 ? 1 : 0);
}

}  // namespace

std::string report_text(const store::Trace& trace, const query::Report& report, const ReportLayout& layout) {
    const Page page{report, trace, layout.width(), layout.top.value_or(query::ReportQuestion::kDefaultTop)};
    const Lines head = heading(page) + chart_lines(page) + heap_lines(page);
    const Lines tail =
        suppression_lines(page) + anomaly_lines(page) + gap_lines(page) + next_command_lines(page);
    size_t top = page.listed;
    const auto fits = [&] {
        return head.size() + ranking_lines(page, top).size() + tail.size() <= kScreenLines;
    };
    while (!layout.top && top > kMinSites && !fits()) --top;
    return absl::StrJoin(head + ranking_lines(page, top) + tail, "\n") + "\n";
}

}  // namespace memreel::cli
