#pragma once

#include <nlohmann/json.hpp>

#include "cli/text/terminal.hpp"

namespace memreel::cli {

using Json = nlohmann::ordered_json;

// In ASCII, so that no text can act on a terminal. Invalid UTF-8 becomes U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
    return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { write_stdout(json_text(value, 2) + "\n"); }

}  // namespace memreel::cli
