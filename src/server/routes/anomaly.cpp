#include "query/summary/anomalies.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The block that was last at the address of the anomaly that is event number `event`.
Json anomaly_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const uint64_t event = request.number("event", 1, trace.events());
    const std::optional<query::Event> found =
        query::Cursor(trace, query::after_events(trace, event)).previous();
    if (!found || !found->note || found->note->kind != NoteKind::kAnomaly)
        throw Error("event: event {} is no anomaly", event);
    const query::AnomalyOrigin origin = query::origin_of_anomaly(trace, *found->note);
    query::SiteNames names = request.site_names();
    return Json::object({{"block", origin.block ? lifetime_json(trace, names, *origin.block) : Json()},
                         {"searched_all", origin.searched_all}});
}

}  // namespace memreel::server
