#include "cli/text/control_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace memreel::cli {

std::string describe_reply(const collector::ControlRequest& request, const collector::ControlReply& reply) {
    using collector::ControlOutcome;
    const auto first = std::ranges::find(reply.outcomes, "", &ControlOutcome::failure);
    if (first == reply.outcomes.end()) return "Stopped the recording.";
    const auto time = [](uint64_t microseconds) {
        return format_seconds(static_cast<double>(microseconds) / 1e6);
    };
    const uint64_t others =
        std::ranges::count(reply.outcomes, "", &ControlOutcome::failure) - 1 + reply.unlisted;
    const std::string where = fmt::format("at {} in {}", time(first->microseconds), printable(first->trace));
    const std::string also = others == 0 ? "" : " The same in " + counted(others, "other trace") + ".";
    const std::string name = request.name.empty() ? "" : fmt::format(" \"{}\"", printable(request.name));
    if (request.action == collector::ControlAction::kMark)
        return fmt::format("Marked{} {}.{}", name, where, also);
    if (request.action == collector::ControlAction::kStop)
        return fmt::format("Stopped the recording {}.{}", where, also);
    return fmt::format("Took the snapshot{} {}: {} in {}, with a pause of {}.{}", name, where,
                       format_bytes(first->bytes), counted(first->blocks, "block"),
                       time(first->pause_microseconds), also);
}

}  // namespace memreel::cli
