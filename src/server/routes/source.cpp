#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>

#include "base/file.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr uint64_t kMaxFileBytes = uint64_t{64} << 20;
constexpr uint64_t kLinesAround = 60;

}  // namespace

// The lines around `line` of a `file` that the trace names, if it is under a source root.
Json source_route(const Request& request) {
    const std::string named = request.text("file");
    const uint64_t line = request.number("line", 0, UINT32_MAX, 0);
    if (!query::names_source_file(request.trace(), named))
        throw Error("file: the trace names no source file '{}'", named);
    const auto path = request.workspace().sources.find(named);
    if (!path) return Json::object({{"path", Json()}, {"first", 0}, {"lines", std::vector<Json>()}});

    const File file(*path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file.size() > kMaxFileBytes) throw Error("file: {} is too large to show", path->string());
    const std::string content = file.read_at(0, file.size());
    const uint64_t first = std::max(line, kLinesAround + 1) - kLinesAround;
    std::vector<Json> lines;
    uint64_t number = 0;
    for (const auto& text : absl::StrSplit(absl::StripSuffix(content, "\n"), '\n')) {
        if (++number > line + kLinesAround) break;
        if (number >= first) lines.emplace_back(clipped(std::string(absl::StripSuffix(text, "\r")), 500));
    }
    return Json::object({{"path", path->string()}, {"first", first}, {"lines", lines}});
}

}  // namespace memreel::server
