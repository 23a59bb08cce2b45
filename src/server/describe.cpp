#include "server/describe.hpp"

#include <absl/strings/str_join.h>

#include <filesystem>

#include "names/short_name.hpp"
#include "query/summary/ending.hpp"

namespace memreel::server {
namespace {

std::string_view state_of(const store::Trace& trace) {
    const store::Tail& tail = trace.storage().tail();
    if (tail.kind == store::Tail::Kind::kDamaged) return "damaged";
    if (!trace.ending()) return tail.has_writer ? "recording" : "cut short";
    if (trace.ending()->lost_events > 0) return "lost events";
    return trace.complete() ? "complete" : "stopped";
}

}  // namespace

std::string clipped(std::string_view text, size_t most) {
    if (text.size() <= most) return std::string(text);
    while (most > 0 && (text[most] & 0xc0) == 0x80) --most;
    return std::string(text.substr(0, most)) + "…";
}

std::string brief(std::string_view function) { return clipped(names::short_name(function), 160); }

std::string site_text(const store::Trace& trace, std::span<const store::Location> callers) {
    std::string text;
    for (const store::Location& caller : callers) {
        if (!text.empty()) text += " ← ";
        text += caller == store::Location{} ? "…" : brief(trace.frames()[caller.function]);
    }
    return clipped(text, 160);
}

Json address_json(uint64_t address) { return fmt::format("{:#x}", address); }

Json moment_json(const store::Trace& trace, const query::Moment& moment) {
    return object({{"event", moment.events}, {"seconds", trace.seconds(moment.time)}});
}

Json stack_json(const store::Trace& trace, StackId stack, size_t most_bytes) {
    const store::FrameConverter& names = trace.frames();
    const std::vector<store::Location> locations = query::locations_of(trace, stack);
    query::SiteNames sites(trace, {});
    BoundedList frames(most_bytes);
    for (auto location = locations.rbegin(); location != locations.rend(); ++location) {
        const std::string& function = names[location->function];
        const Json frame = object({{"name", brief(function)},
                                   {"whole", clipped(function, 1000)},
                                   {"file", clipped(names[location->file])},
                                   {"line", location->line},
                                   {"wrapper", sites.is_wrapper(*location)}});
        if (!frames.add(frame)) break;
    }
    return object({{"frames", frames.values()}, {"omitted", locations.size() - frames.values().size()}});
}

Json summary_json(const store::Trace& trace) {
    const auto sections = trace.storage().sections();
    uint64_t peak = 0;
    for (const store::ChunkRef& chunk : trace.chunks()) peak = std::max(peak, chunk.total.most);
    return object({
        {"name", std::filesystem::path(trace.path()).filename().string()},
        {"command", clipped(absl::StrJoin(trace.process().command, " "), 1000)},
        {"state", state_of(trace)},
        {"ending", query::describe_ending(trace)},
        {"problem", trace.storage().tail().problem},
        {"bytes", sections.empty() ? 0 : sections.back().end()},
        {"seconds", trace.seconds(trace.duration())},
        {"events", trace.events()},
        {"peak_bytes", peak},
    });
}

}  // namespace memreel::server
