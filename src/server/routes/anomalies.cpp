#include "query/summary/anomalies.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// A page of the events between `since` and `until` that contradicted the state of the heap, such as a double
// free.
Json anomalies_route(const Request& request) {
    constexpr uint64_t kPageAnomalies = 100;
    const store::Trace& trace = request.trace();
    const query::AnomaliesQuestion question{request.heap(), request.text("since", "start"),
                                            request.text("until", "end"), request.page() * kPageAnomalies,
                                            kPageAnomalies};
    const query::AnomalyList list = query::list_anomalies(trace, question, request.progress());

    query::SiteNames names = request.site_names();
    const Json page = Json::array(list.listed, [&](const Note& note) {
        return Json::object({
            {"what", clipped(describe_anomaly(note))},
            {"at", moment_json(trace, {.events = note.event + 1, .time = note.time})},
            {"heap", clipped(trace.catalog().name_of(note.heap))},
            {"address", address_json(note.address)},
            {"site", site_text(trace, names.callers(note.stack, kSiteCallers))},
            {"stack", index_of(note.stack)},
        });
    });
    return Json::object({{"anomalies", page}, {"first", question.first}, {"count", list.count}});
}

}  // namespace memreel::server
