#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "server/source_roots.hpp"

namespace memreel::server {

// An Excerpt of web/src/model/api.ts: a line of a source file, and `around` more on either side. Its path is
// null if the file is under no root.
Json excerpt_json(const SourceRoots& roots, const std::string& named, uint64_t line, uint64_t around);

}  // namespace memreel::server
