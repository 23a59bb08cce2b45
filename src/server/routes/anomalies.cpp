#include "query/sites/stacks.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// A page of the events between `since` and `until` that contradicted the state.
Json anomalies_route(const Request& request) {
    constexpr uint64_t kPageAnomalies = 100;
    const store::Trace& trace = request.trace();
    const uint64_t first = request.number("page", 0, UINT32_MAX, 0) * kPageAnomalies;
    query::SiteNames names(trace, {});
    std::vector<Json> page;
    uint64_t count = 0;
    const auto add = [&](const Note& note) {
        if (++count % 4096 == 0) query::report_progress(request.progress(), note.step, trace.steps());
        if (count <= first || page.size() == kPageAnomalies) return;
        page.push_back(object({
            {"what", clipped(describe_anomaly(note))},
            {"at", moment_json(trace, {.events = note.event + 1, .time = note.time})},
            {"heap", clipped(trace.catalog().name_of(note.heap))},
            {"address", address_json(note.address)},
            {"site", site_text(trace, names.callers(note.stack, kSiteCallers))},
            {"stack", index_of(note.stack)},
        }));
    };
    trace.for_each_note({NoteKind::kAnomaly}, add, request.moment("since", "start").step,
                        request.moment("until", "end").step);
    return object({{"anomalies", page}, {"first", first}, {"count", count}});
}

}  // namespace memreel::server
