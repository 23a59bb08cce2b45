#pragma once

#include <functional>

#include "sql/statement.hpp"

namespace memreel::cli {

enum class RowFormat { kTable, kJson, kCsv };

// Prints the rows as they come. `before_output` is called once, before the first byte.
void print_rows(sql::Statement& statement, RowFormat format, const std::function<void()>& before_output);

// The tables, their columns and the functions.
void print_schema(RowFormat format);

}  // namespace memreel::cli
