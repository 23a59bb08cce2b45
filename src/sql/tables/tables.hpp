#pragma once

#include <span>

#include "sql/table.hpp"

namespace memreel::sql {

// In the order in which the schema lists them.
std::span<const Table> all_tables();

Table blocks_table();
Table mappings_table();
Table events_table();
Table stacks_table();
Table frames_table();
Table scopes_table();
Table marks_table();
Table threads_table();
Table processes_table();
Table residency_table();
Table snapshots_table();

}  // namespace memreel::sql
