#pragma once

#include "cli/report/report.hpp"

namespace memreel::cli {

// Lines of `width` columns: live bytes over time, with the peak marked. None if there is nothing to draw.
std::vector<std::string> chart_lines(const Report& report, size_t width);

}  // namespace memreel::cli
