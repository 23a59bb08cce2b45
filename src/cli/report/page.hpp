#pragma once

#include "cli/report/report.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {

inline constexpr size_t kHeapNameWidth = 20;

using Lines = std::vector<std::string>;

inline Lines operator+(Lines lines, const Lines& more) {
    lines.insert(lines.end(), more.begin(), more.end());
    return lines;
}

// What the parts of the report's text share.
struct Page {
    const query::Report& report;
    const store::Trace& trace;
    size_t width;
    size_t listed;               // how many heaps, anomalies and gaps
    std::string filter_options;  // that limit the report, for the commands that it suggests

    std::string when(Ticks time) const { return format_seconds(trace.seconds(time)); }
    std::string heap_name(HeapId heap) const {
        return fit(printable(trace.catalog().name_of(heap)), kHeapNameWidth);
    }
    Lines title(std::string_view name, std::string_view rest = {}) const {
        return {"", styled(Style::kBold, name) + fit(rest, width - width_of(name))};
    }
    Lines indented(std::string_view text, const std::string& indent) const {
        Lines lines = wrap(text, width - indent.size() - 2);
        for (std::string& line : lines) line.insert(0, &line == &lines.front() ? indent : indent + "  ");
        return lines;
    }
};

// Live bytes over time, with the peak marked. None if there is nothing to draw.
Lines chart_lines(const Page& page);
Lines heap_lines(const Page& page);
Lines ranking_lines(const Page& page, size_t top);
Lines suppression_lines(const Page& page);
Lines anomaly_lines(const Page& page);
// The failed allocation that the run ended with, which leads the report.
Lines fatal_failure_lines(const Page& page);
Lines failure_lines(const Page& page);
Lines gap_lines(const Page& page);
Lines next_command_lines(const Page& page);

}  // namespace memreel::cli
