#pragma once

#include "export/formats.hpp"

namespace memreel::exports {

// A flame graph without any script, so that it also works where it is shown as a picture.
void write_svg(const ExportRequest& request, OutputFile& out);

}  // namespace memreel::exports
