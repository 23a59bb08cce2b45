#pragma once

#include "base/json.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {

// For a result that fits in memory. One that may not goes through `JsonStream(write_stdout)`.
inline void print_json(const Json& value) { write_stdout(value.indented() + "\n"); }

}  // namespace memreel::cli
