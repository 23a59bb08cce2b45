#include "server/excerpt.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The lines around `line` of a `file` that the trace names, if it is under a source root.
Json source_route(const Request& request) {
    constexpr uint64_t kLinesAround = 60;
    const std::string named = request.text("file");
    const uint64_t line = request.number("line", 0, UINT32_MAX, 0);
    if (!query::names_source_file(request.trace(), named) &&
        !(request.baseline() && query::names_source_file(*request.baseline(), named)))
        throw Error("file: the trace names no source file '{}'", named);
    return excerpt_json(request.workspace().sources, named, line, kLinesAround);
}

}  // namespace memreel::server
