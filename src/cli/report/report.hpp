#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "query/summary/report.hpp"

namespace memreel::cli {

struct ReportLayout {
    size_t terminal_width = 0;
    std::optional<uint64_t> top;  // without it, as many sites as fit the screen
    // What the report is limited to, in words and as options with a space before each. Both are printable.
    std::string filters;
    std::string filter_options;

    size_t width() const { return std::clamp<size_t>(terminal_width, 70, 160); }
};

// How many columns of the layout are left for the chart's curves.
size_t chart_columns(const store::Trace& trace, const ReportLayout& layout);

std::string report_text(const store::Trace& trace, const query::Report& report, const ReportLayout& layout);
void print_report_json(const store::Trace& trace, const query::Report& report);

}  // namespace memreel::cli
