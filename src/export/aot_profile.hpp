#pragma once

#include "export/formats.hpp"

namespace memreel::exports {

// The managed methods that had code by the request's instant, as Mono's own AOT profiler would list them.
void write_aot_profile(const ExportRequest& request, OutputFile& out);

}  // namespace memreel::exports
