#pragma once

#include "memtrace/export/byte_output.hpp"
#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::memtrace {

// Writes a trace as an .mtrace file of version 4, from front to back. If the format cannot hold the trace's
// tables, it throws before the first call of `write`.
void export_mtrace(const store::Trace& trace, const ByteOutput::Write& write,
                   const query::Progress& progress = {});

}  // namespace memreel::memtrace
