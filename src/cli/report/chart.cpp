#include <algorithm>
#include <cmath>

#include "cli/report/page.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "query/resident/resident_curve.hpp"
#include "query/resident/resident_samples.hpp"

namespace memreel::cli {
namespace {

constexpr int kHeapRows = 5;
constexpr int kResidentRows = 3;
constexpr size_t kLabelWidth = 10;
constexpr std::array<std::string_view, 9> kEighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

std::string bars(std::span<const uint64_t> levels, uint64_t peak, int row, int rows) {
    std::string line;
    for (const uint64_t level : levels) {
        const double share = static_cast<double>(std::min(level, peak)) / static_cast<double>(peak);
        // A level above zero gets at least the lowest bar.
        const int height = std::max(level > 0 ? 1 : 0, static_cast<int>(std::lround(share * rows * 8)));
        line += kEighths[static_cast<size_t>(std::clamp(height - 8 * row, 0, 8))];
    }
    return line.substr(0, line.find_last_not_of(' ') + 1);
}

// Each curve has its own scale, as RSS may be a hundred times the heap.
void draw(std::vector<std::string>& lines, std::string_view name, std::span<const uint64_t> levels,
          uint64_t peak, int rows, Style style) {
    for (int row = rows - 1; row >= 0; --row) {
        const bool top = row == rows - 1;
        const std::string label = top ? format_bytes(peak) : std::string(row == rows - 2 ? name : "");
        lines.push_back(fmt::format("{:>{}} {}{}", label, kLabelWidth, top ? "┤" : "│",
                                    styled(style, bars(levels, peak, row, rows))));
    }
}

std::string time_axis(const store::Trace& trace, const query::Report& report) {
    const std::string end = " " + format_seconds(trace.seconds(report.columns.end));
    const std::string begin =
        report.columns.begin == 0 ? "0" : format_seconds(trace.seconds(report.columns.begin));
    const size_t peak =
        report.columns.column_of(std::clamp(report.peak.time, report.columns.begin, report.columns.end));
    std::string axis = fmt::format("{:>{}} └", fit(begin, kLabelWidth), kLabelWidth);
    for (size_t column = 0; column < report.columns.count; ++column)
        axis += column == peak && report.peak.time >= trace.first_time() ? styled(Style::kYellow, "▲") : "─";
    return axis + end;
}

}  // namespace

size_t chart_columns(const store::Trace& trace, const ReportLayout& layout) {
    // A range may end before the trace does, at a time such as `999.9 ms`.
    const size_t last_time = width_of(format_seconds(trace.seconds(trace.duration())));
    return layout.width() - kLabelWidth - 3 - std::max<size_t>(last_time, 8);
}

Lines chart_lines(const Page& page) {
    const store::Trace& trace = page.trace;
    const query::Report& report = page.report;
    const uint64_t peak = report.at_peak.total.bytes;
    if (peak == 0 || report.columns.end == report.columns.begin) return {};

    std::vector<std::string> lines;

    if (report.heaps.is_total() && !report.is_limited && !trace.residency().empty() &&
        trace.resident_levels().size() > 1) {
        draw(lines, "RSS", query::resident_curve(trace, report.columns),
             std::max<uint64_t>(query::peak_resident_bytes(trace), 1), kResidentRows, Style::kDim);
    }
    // A peak that was dropped would flatten all that is drawn.
    const bool has_peak = report.peak.time >= trace.first_time();
    draw(lines, "heap", report.levels,
         has_peak ? peak : std::max<uint64_t>(std::ranges::max(report.levels), 1), kHeapRows, Style::kCyan);
    lines.push_back(time_axis(trace, report));
    return lines;
}

}  // namespace memreel::cli
