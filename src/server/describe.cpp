#include "server/describe.hpp"

#include <absl/strings/str_join.h>

#include <filesystem>

#include "base/format.hpp"
#include "names/short_name.hpp"
#include "query/summary/coverage.hpp"
#include "query/summary/ending.hpp"
#include "query/summary/overview.hpp"
#include "server/tree_parameters.hpp"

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

std::string place_text(const store::Trace& trace, const store::Location& location) {
    const std::string& file = trace.frames()[location.file];
    if (file.empty()) return "";
    return fmt::format("{}:{}", clipped(file.substr(file.find_last_of("/\\") + 1), 80), location.line);
}

Json function_json(const store::Trace& trace, store::NameId function) {
    const std::string& name = trace.frames()[function];
    return Json::object({{"name", name.empty() ? "(no stack)" : brief(name)},
                         {"whole", clipped(name, 4000)},
                         {"key", key_text(query::key_of(name))}});
}

Json span_json(const store::Trace& trace, const query::TimeColumns& columns) {
    return Json::object(
        {{"from", trace.seconds(columns.begin)}, {"to", trace.seconds(columns.end) + trace.seconds(1)}});
}

Json chosen_json(const query::ChosenSnapshot& chosen) {
    return Json::object({{"seconds", chosen.seconds}, {"caveats", sentences_json(chosen.caveats)}});
}

Json site_json(const store::Trace& trace, query::SiteNames& names, StackId stack) {
    return sites_json(trace, names, {&stack, 1}).front();
}

std::vector<Json> sites_json(const store::Trace& trace, query::SiteNames& names,
                             std::span<const StackId> stacks) {
    const auto call_json = [&](const store::Location& call) {
        const bool is_gap = call == store::Location{};
        return Json::object({{"name", is_gap ? "…" : brief(trace.frames()[call.function])},
                             {"place", place_text(trace, call)}});
    };
    const auto distinct = names.distinct_callers(stacks, kSiteCallers);
    std::vector<Json> sites;
    for (size_t i = 0; i < stacks.size(); ++i) {
        std::vector<store::Location> calls = names.callers(stacks[i], kSiteCallers);
        const std::string name = site_text(trace, calls);
        if (distinct[i].size() > kSiteCallers)
            calls.insert(calls.end(), distinct[i].begin() + 1, distinct[i].end());
        sites.push_back(Json::object(
            {{"name", name}, {"calls", Json::array(calls, call_json)}, {"stack", index_of(stacks[i])}}));
    }
    return sites;
}

Json lifetime_json(const store::Trace& trace, query::SiteNames& names, const query::BlockLifetime& lifetime) {
    const auto stamp_json = [&](const query::Stamp& stamp) {
        return moment_json(trace, {.events = stamp.event, .time = stamp.time});
    };
    const Site& site = trace.catalog()[lifetime.block.site];
    const std::optional<query::BlockLifetime::End>& end = lifetime.end;
    return Json::object({
        {"id", lifetime.block.placed},
        {"heap", clipped(trace.catalog().name_of(site.heap))},
        {"address", address_json(lifetime.block.address)},
        {"size", lifetime.block.size},
        {"site", site_text(trace, names.callers(site.stack, kSiteCallers))},
        {"allocated", stamp_json(lifetime.allocated)},
        {"stack", index_of(site.stack)},
        {"ended",
         end ? Json::object(
                   {{"at", stamp_json(end->stamp)}, {"cause", end->cause}, {"stack", index_of(end->stack)}})
             : Json()},
    });
}

Json sentences_json(std::span<const std::string> sentences) {
    BoundedList list(50'000);
    for (const std::string& sentence : sentences) list.add(clipped(sentence, 1000));
    return list.values();
}

std::string run_of(const store::Trace& trace) {
    const Process& process = trace.process();
    // An imported file may not say when it began. It does not grow, so its length serves.
    const bool is_dated = process.start_unix_microseconds != 0 || trace.storage().tail().has_writer;
    return fmt::format("{:x}.{:x}", process.recording,
                       is_dated ? process.start_unix_microseconds : trace.events());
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
    return Json::object({{"frames", frames.values()},
                         {"omitted", locations.size() - frames.size()},
                         {"site", site - locations.rbegin()}});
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
        {"first_seconds", trace.seconds(query::start_of(trace).time)},
        {"sample_gap", trace.process().sample_gap},
        {"run", run_of(trace)},
    });
}

}  // namespace memreel::server
