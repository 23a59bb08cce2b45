#include <algorithm>
#include <filesystem>
#include <functional>
#include <vector>

#include "query/summary/findings.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kListedFindings = 6;

// One line that allocates in several heaps has a row for each, which only the heap tells apart.
Json ranking_json(const store::Trace& trace, const query::Ranking& ranking) {
    const bool has_several_heaps = std::ranges::adjacent_find(ranking.top, std::not_equal_to(),
                                                              &query::HotSite::heap) != ranking.top.end();
    const auto row_json = [&](const query::HotSite& site) {
        return Json::object(
            {{"function", function_json(trace, site.location.function)},
             {"place", place_text(trace, site.location)},
             {"heap", has_several_heaps ? clipped(trace.catalog().name_of(site.heap)) : ""},
             {"caller", site.callers.empty() ? "" : brief(trace.frames()[site.callers.front()])},
             {"library_call", brief(site.library_call)},
             {"caller_share", site.caller_shares.empty() ? 0.0 : site.caller_shares.front()},
             {"bytes", site.amount.bytes},
             {"count", site.amount.count}});
    };
    return Json::object({{"bytes", ranking.total.bytes},
                         {"count", ranking.total.count},
                         {"site_count", ranking.sites},
                         {"sites", Json::array(ranking.top, row_json)}});
}

Json resident_finding_json(const store::Trace& trace, const query::ResidentMemory& memory) {
    const auto part_json = [](const query::ResidentMemory::Part& part) {
        return Json::object({{"name", query::name_of(part.kind)}, {"bytes", part.bytes}});
    };
    std::vector<query::ResidentMemory::Part> parts = memory.parts;
    std::erase_if(parts, [](const auto& part) { return part.kind == query::PartKind::kRecorder; });
    return Json::object({{"seconds", trace.seconds(memory.sample.time)},
                         {"bytes", memory.sample.program_bytes()},
                         {"parts", Json::array(page_of(parts, 0, kListedFindings), part_json)},
                         {"remedies", sentences_json(memory.remedies)}});
}

std::string_view kind_of_finding(const query::Finding& finding) {
    using enum query::Finding::Kind;
    switch (finding.kind) {
        case kOutOfMemory: return "failed";
        case kAnomaly: return "anomaly";
        case kFailedProcess:
        case kLargerProcess: return "process";
        case kPeak: return "peak";
        case kResident: return "resident";
        case kLost: return "lost";
        case kHeld: return "held";
        case kAllocations: return "allocations";
        default: return "other";
    }
}

Json headline_json(const store::Trace& trace, const query::Finding& finding) {
    return Json::object(
        {{"kind", kind_of_finding(finding)},
         {"sentence", clipped(finding.sentence)},
         {"at", finding.at ? moment_json(trace, *finding.at) : Json()},
         {"function", finding.site ? function_json(trace, finding.site->location.function) : Json()},
         {"trace", std::filesystem::path(finding.trace).filename().string()}});
}

}  // namespace

// What `memreel report` says.
Json findings_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const query::Report report = query::report_on(trace,
                                                  {.heap = request.heap(),
                                                   .wrappers = request.workspace().wrappers,
                                                   .top = kListedFindings,
                                                   .dated_heaps = 0},
                                                  request.progress());

    query::SiteNames names = request.site_names();
    const auto failure_json = [&](const query::FailureGroup& group) {
        return Json::object(
            {{"count", group.count},
             {"largest", query::describe_request(group.largest)},
             {"last", moment_json(trace, {.events = group.last.event + 1, .time = group.last.time})},
             {"site", site_json(trace, names, group.last.stack)}});
    };
    const auto headline = [&](const query::Finding& finding) { return headline_json(trace, finding); };
    return Json::object({
        {"headlines", Json::array(query::findings_of(trace, report), headline)},
        {"failures", Json::array(page_of(report.failures.groups, 0, kListedFindings), failure_json)},
        {"peak", moment_json(trace, report.peak)},
        {"at_peak", ranking_json(trace, report.at_peak)},
        {"at_end", report.end_is_like_peak ? Json() : ranking_json(trace, report.at_end)},
        {"by_allocations", ranking_json(trace, report.by_allocations)},
        {"resident", report.resident ? resident_finding_json(trace, *report.resident) : Json()},
        {"not_seen", sentences_json(report.gaps.sentences)},
    });
}

}  // namespace memreel::server
