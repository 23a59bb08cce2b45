#pragma once

#include "export/formats.hpp"

namespace memreel::exports {

// A gzipped profile.proto with a sample for each site: what is live, and what was allocated up to then.
void write_pprof(const ExportRequest& request, OutputFile& out);

}  // namespace memreel::exports
