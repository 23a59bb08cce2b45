#pragma once

#include "sql/source.hpp"

struct sqlite3;

namespace memreel::sql {

// Creates a virtual table for each of all_tables(). `sources` must outlive the database.
void create_tables(sqlite3* database, Sources& sources);

}  // namespace memreel::sql
