#pragma once

#include "export/formats.hpp"

namespace memreel::exports {

// One sampled profile, whose weights are the request's metric.
void write_speedscope(const ExportRequest& request, OutputFile& out);

}  // namespace memreel::exports
