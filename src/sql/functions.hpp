#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sql/source.hpp"

struct sqlite3;

namespace memreel::sql {

// A function of SQL that memreel adds to SQLite's own.
struct Function {
    std::string_view name;
    std::string_view parameters;  // separated by commas
    std::string_view help;
    // A text that is returned may lie in `text`.
    Value (*call)(Sources& sources, std::span<const Value> arguments, std::string& text);
};

std::span<const Function> all_functions();

// `sources` must outlive the database.
void create_functions(sqlite3* database, Sources& sources);

}  // namespace memreel::sql
