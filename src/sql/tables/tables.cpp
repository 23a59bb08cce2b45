#include "sql/tables/tables.hpp"

namespace memreel::sql {

std::span<const Table> all_tables() {
    static const std::vector<Table> kTables = {blocks_table(),    mappings_table(), events_table(),
                                               stacks_table(),    frames_table(),   scopes_table(),
                                               marks_table(),     threads_table(),  processes_table(),
                                               residency_table(), snapshots_table()};
    return kTables;
}

}  // namespace memreel::sql
