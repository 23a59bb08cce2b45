#include "server/describe.hpp"

#include <absl/strings/str_join.h>

#include <filesystem>

#include "base/format.hpp"
#include "names/short_name.hpp"
#include "query/summary/coverage.hpp"
#include "query/summary/ending.hpp"
#include "query/summary/overview.hpp"

namespace memreel::server {

bool BoundedList::add(const Json& value) {
    full_ = full_ || values_.text().size() + value.text().size() >= max_bytes_;
    if (full_) return false;
    values_.push(value);
    ++size_;
    return true;
}

std::string clipped(std::string_view text, size_t max_bytes) {
    if (text.size() <= max_bytes) return std::string(text);
    // The cut must not fall inside a UTF-8 sequence.
    while (max_bytes > 0 && (text[max_bytes] & 0xc0) == 0x80) --max_bytes;
    return std::string(text.substr(0, max_bytes)) + "…";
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

Json address_json(uint64_t address) { return format_address(address); }

Json moment_json(const store::Trace& trace, const query::Moment& moment) {
    return Json::object({{"event", moment.events}, {"seconds", trace.seconds(moment.time)}});
}

Json stack_json(const store::Trace& trace, query::SiteNames& sites, StackId stack, size_t max_bytes) {
    const store::FrameConverter& names = trace.frames();
    const std::vector<store::Location> locations = query::locations_of(trace, stack);

    const auto site = locations.rbegin() + static_cast<ptrdiff_t>(sites.calls_inside_site(stack));

    BoundedList frames(max_bytes);
    for (auto location = locations.rbegin(); location != locations.rend(); ++location) {
        const std::string& function = names[location->function];
        const Json frame = Json::object({{"name", brief(function)},
                                         {"whole", clipped(function, 1000)},
                                         {"file", clipped(names[location->file])},
                                         {"line", location->line},
                                         {"wrapper", location < site || sites.is_wrapper(*location)}});
        if (!frames.add(frame)) break;
    }
    return Json::object({{"frames", frames.values()}, {"omitted", locations.size() - frames.size()}});
}

Json summary_json(const store::Trace& trace) {
    return Json::object({
        {"name", std::filesystem::path(trace.path()).filename().string()},
        {"command", clipped(absl::StrJoin(trace.process().command, " "), 1000)},
        {"state", query::state_of(trace)},
        {"ending", query::describe_ending(trace)},
        {"problem", trace.storage().tail().problem},
        {"bytes", query::stored_bytes(trace)},
        {"seconds", trace.seconds(trace.duration())},
        {"current_until_seconds", trace.seconds(trace.current_until())},
        {"events", trace.events()},
        {"peak_bytes", query::peak_bytes_of(trace)},
    });
}

}  // namespace memreel::server
