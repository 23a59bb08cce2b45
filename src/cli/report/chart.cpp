#include "cli/report/chart.hpp"

#include <algorithm>
#include <cmath>

#include "cli/report/level_curve.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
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
        // Anything above nothing shows.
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

// Straight lines between the levels, from nothing at the start.
std::vector<uint64_t> resident_curve(const store::Trace& trace, size_t columns) {
    std::vector<uint64_t> levels(columns);
    size_t from = 0;
    double before = 0;
    for (const auto& [time, bytes] : trace.resident_levels()) {
        const size_t to = column_of(trace, std::min(time, trace.duration()), columns);
        const auto level = static_cast<double>(bytes);
        for (size_t column = from + 1; column < to; ++column) {
            levels[column] = static_cast<uint64_t>(std::lerp(
                before, level, static_cast<double>(column - from) / static_cast<double>(to - from)));
        }
        levels[to] = std::max(levels[to], bytes);
        from = to;
        before = level;
    }
    std::fill(levels.begin() + static_cast<ptrdiff_t>(from) + 1, levels.end(), static_cast<uint64_t>(before));
    return levels;
}

std::string time_axis(const Report& report, size_t columns) {
    const store::Trace& trace = report.trace;
    const std::string end = " " + format_seconds(trace.seconds(trace.duration()));
    const size_t peak = column_of(trace, report.peak.time, columns);
    std::string axis = fmt::format("{:>{}} └", "0", kLabelWidth);
    for (size_t column = 0; column < columns; ++column)
        axis += column == peak ? styled(Style::kYellow, "▲") : "─";
    return axis + end;
}

}  // namespace

size_t chart_columns(const store::Trace& trace, size_t width) {
    return width - kLabelWidth - 3 - width_of(format_seconds(trace.seconds(trace.duration())));
}

std::vector<std::string> chart_lines(const Report& report) {
    const uint64_t peak = report.at_peak.total.bytes;
    if (peak == 0 || report.trace.duration() == 0) return {};
    const size_t columns = report.levels.size();

    std::vector<std::string> lines;
    const store::Trace& trace = report.trace;
    if (report.heaps.is_total() && !trace.residency().empty() && trace.resident_levels().size() > 1) {
        draw(lines, "RSS", resident_curve(trace, columns),
             std::max<uint64_t>(query::peak_resident_bytes(trace), 1), kResidentRows, Style::kDim);
    }
    draw(lines, "heap", report.levels, peak, kHeapRows, Style::kCyan);
    lines.push_back(time_axis(report, columns));
    return lines;
}

}  // namespace memreel::cli
