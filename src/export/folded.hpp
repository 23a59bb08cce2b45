#pragma once

#include "export/formats.hpp"

namespace memreel::exports {

// A line for each sequence of function names, outermost first: `main;load;parse 4096`. Sorted by name.
void write_folded(const ExportRequest& request, OutputFile& out);

}  // namespace memreel::exports
