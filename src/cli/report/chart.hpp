#pragma once

#include "query/summary/report.hpp"

namespace memreel::cli {

// How many columns are left for the curves.
size_t chart_columns(const store::Trace& trace, size_t width);

// Live bytes over time, with the peak marked. None if there is nothing to draw.
std::vector<std::string> chart_lines(const Report& report);

}  // namespace memreel::cli
