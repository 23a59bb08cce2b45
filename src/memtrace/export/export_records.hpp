#pragma once

#include "memtrace/export/export_tables.hpp"
#include "query/seek/progress.hpp"

namespace memreel::memtrace {

// Writes the whole trace as event records. The same trace gives the same bytes each time.
void write_records(const store::Trace& trace, ExportTables& tables, ByteOutput& out,
                   const query::Progress& progress);

}  // namespace memreel::memtrace
