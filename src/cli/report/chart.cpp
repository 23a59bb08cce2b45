#include "cli/report/chart.hpp"

#include <algorithm>
#include <cmath>

#include "cli/format.hpp"
#include "cli/report/level_curve.hpp"
#include "cli/terminal.hpp"

namespace memreel::cli {
namespace {

constexpr int kRows = 5;
constexpr size_t kLabelWidth = 10;
constexpr std::array<std::string_view, 9> kEighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

std::string bars(std::span<const uint64_t> levels, uint64_t peak, int row) {
    std::string line;
    for (const uint64_t level : levels) {
        const double share = static_cast<double>(std::min(level, peak)) / static_cast<double>(peak);
        // Anything above nothing shows.
        const int height = std::max(level > 0 ? 1 : 0, static_cast<int>(std::lround(share * kRows * 8)));
        line += kEighths[static_cast<size_t>(std::clamp(height - 8 * row, 0, 8))];
    }
    return line.substr(0, line.find_last_not_of(' ') + 1);
}

std::string time_axis(const Report& report, size_t columns) {
    const Trace& trace = report.trace;
    const std::string end = " " + format_seconds(trace.seconds(trace.duration()));
    const size_t peak = column_of(trace, report.peak.time, columns);
    std::string axis = fmt::format("{:>{}} └", "0", kLabelWidth);
    for (size_t column = 0; column < columns; ++column)
        axis += column == peak ? styled(Style::kYellow, "▲") : "─";
    return axis + end;
}

}  // namespace

std::vector<std::string> chart_lines(const Report& report, size_t width) {
    const uint64_t peak = report.at_peak.total.bytes;
    if (peak == 0 || report.trace.duration() == 0) return {};
    const size_t end_width = width_of(format_seconds(report.trace.seconds(report.trace.duration())));
    const size_t columns = width - kLabelWidth - 3 - end_width;
    const std::vector<uint64_t> levels = level_curve(report.trace, report.heaps, columns);

    std::vector<std::string> lines;
    for (int row = kRows - 1; row >= 0; --row) {
        const bool top = row == kRows - 1;
        lines.push_back(fmt::format("{:>{}} {}{}", top ? format_bytes(peak) : "", kLabelWidth,
                                    top ? "┤" : "│", styled(Style::kCyan, bars(levels, peak, row))));
    }
    lines.push_back(time_axis(report, columns));
    return lines;
}

}  // namespace memreel::cli
