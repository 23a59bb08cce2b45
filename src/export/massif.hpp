#pragma once

#include "export/formats.hpp"

namespace memreel::exports {

// Snapshots over the whole run, as Valgrind's massif writes them, with trees for the peak, the requested
// instant, the end and every tenth.
void write_massif(const ExportRequest& request, OutputFile& out);

}  // namespace memreel::exports
