#include "server/excerpt.hpp"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>

#include "base/file.hpp"
#include "server/describe.hpp"

namespace memreel::server {

Json excerpt_json(const SourceRoots& roots, const std::string& named, uint64_t line, uint64_t around) {
    constexpr uint64_t kMaxFileBytes = uint64_t{64} << 20;
    const auto path = roots.find(named);
    if (!path) return Json::object({{"path", Json()}, {"first", 0}, {"lines", Json::array()}});

    const File file(*path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file.size() > kMaxFileBytes) throw Error("file: {} is too large to show", path->string());
    const std::string content = file.read_at(0, file.size());
    const uint64_t first = std::max(line, around + 1) - around;
    std::vector<Json> lines;
    uint64_t number = 0;
    for (const auto& text : absl::StrSplit(absl::StripSuffix(content, "\n"), '\n')) {
        if (++number > line + around) break;
        if (number >= first) lines.emplace_back(clipped(std::string(absl::StripSuffix(text, "\r")), 500));
    }
    return Json::object({{"path", path->string()}, {"first", first}, {"lines", lines}});
}

}  // namespace memreel::server
