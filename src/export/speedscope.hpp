#pragma once

#include "export/formats.hpp"

namespace memreel {

// One sampled profile, whose weights are the request's metric.
void write_speedscope(const ExportRequest& request, OutputFile& out);

}  // namespace memreel
