#include <absl/strings/str_join.h>

#include "cli/args/trace_argument.hpp"
#include "cli/report/report.hpp"
#include "cli/text/block_json.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/suppression_lines.hpp"
#include "query/resident/resident_samples.hpp"

namespace memreel::cli {
namespace {

Json heap_json(const store::Trace& trace, HeapId heap) {
    return heap == HeapId::kNone ? Json() : Json(trace.catalog().name_of(heap));
}

Json sites_json(const store::Trace& trace, const query::Ranking& ranking) {
    const store::FrameConverter& frames = trace.frames();
    Json sites = Json::array();
    for (const query::HotSite& site : ranking.top) {
        Json callers = Json::array();
        for (const store::NameId caller : site.callers) callers.push(frames[caller]);
        sites.push(Json::object({{"heap", heap_json(trace, site.heap)},
                                 {"function", frames[site.location.function]},
                                 {"file", frames[site.location.file]},
                                 {"line", site.location.line},
                                 {"bytes", site.amount.bytes},
                                 {"count", site.amount.count},
                                 {"library_call", site.library_call},
                                 {"callers", callers},
                                 {"caller_shares", site.caller_shares}}));
    }
    return Json::object({{"bytes", ranking.total.bytes},
                         {"count", ranking.total.count},
                         {"site_count", ranking.sites},
                         {"sites", sites}});
}

Json heaps_json(const store::Trace& trace, const query::Report& report) {
    Json heaps = Json::array();
    for (const query::HeapSummary& heap : report.heap_summaries) {
        heaps.push(Json::object({{"name", heap_json(trace, heap.heap)},
                                 {"peak_bytes", heap.peak_bytes},
                                 {"peak_seconds", trace.seconds(heap.peak_time)},
                                 {"end_bytes", heap.end.live_bytes},
                                 {"allocations", heap.end.allocations},
                                 {"carved_from", heap_json(trace, heap.carved_from)},
                                 {"destroyed_blocks", heap.destroyed_blocks},
                                 {"destroyed_bytes", heap.destroyed_bytes},
                                 {"reset_blocks", heap.reset_blocks}}));
    }
    return heaps;
}

Json anomalies_json(const store::Trace& trace, const query::Report& report) {
    Json anomalies = Json::array();
    for (const query::AnomalyGroup& group : report.anomalies) {
        anomalies.push(
            Json::object({{"what", describe_anomaly(group.first)},
                          {"heap", heap_json(trace, group.first.heap)},
                          {"count", group.count},
                          {"address", format_address(group.first.address)},
                          {"seconds", trace.seconds(group.first.time)},
                          {"stack", query::functions_of(trace, group.first.stack)},
                          {"block", group.origin.block ? block_json(trace, *group.origin.block) : Json()}}));
    }
    return anomalies;
}

Json failures_json(const store::Trace& trace, const query::Failures& failures) {
    return Json::array(failures.groups, [&](const query::FailureGroup& group) {
        return Json::object({{"heap", heap_json(trace, group.last.heap)},
                             {"count", group.count},
                             {"bytes", group.last.size},
                             {"largest_bytes", group.largest},
                             {"seconds", trace.seconds(group.last.time)},
                             {"fatal", failures.is_fatal && &group == &failures.groups.front()},
                             {"stack", query::functions_of(trace, group.last.stack)}});
    });
}

}  // namespace

void print_report_json(const store::Trace& trace, const query::Report& report) {
    Json result = Json::object({
        {"command", absl::StrJoin(trace.process().command, " ")},
        {"complete", trace.complete()},
        {"seconds", trace.seconds(trace.duration())},
        {"allocations", report.by_allocations.total.count},
        {"peak_bytes", report.at_peak.total.bytes},
        {"peak_seconds", trace.seconds(report.peak.time)},
        {"end_bytes", report.end_bytes},
        {"lost_bytes", report.lost ? Json(report.lost->lost_bytes) : Json()},
        {"reachable_bytes", report.lost ? Json(report.lost->reachable_bytes) : Json()},
        {"peak_resident_bytes", trace.residency().empty() ? Json() : Json(query::peak_resident_bytes(trace))},
        {"larger_trace", report.larger ? Json(report.larger->path) : Json()},
        {"failed_trace", report.failed_process ? Json(report.failed_process->image.path) : Json()},
        {"heaps", heaps_json(trace, report)},
        {"at_peak", sites_json(trace, report.at_peak)},
        {"at_end", sites_json(trace, report.at_end)},
        {"by_allocations", sites_json(trace, report.by_allocations)},
        {"anomalies", anomalies_json(trace, report)},
        {"failed_allocations", failures_json(trace, report.failures)},
        {"first_seconds", trace.seconds(trace.first_time())},
        {"not_seen", report.gaps.sentences},
    });
    if (report.is_limited)
        result.add({{"since_seconds", trace.seconds(report.columns.begin)},
                    {"until_seconds", trace.seconds(report.columns.end)}});
    add_suppressions(report.suppressions, result);
    print_json(dated_if_live(trace, result));
}

}  // namespace memreel::cli
