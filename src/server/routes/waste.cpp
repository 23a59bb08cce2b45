#include "query/waste/waste.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The largest findings of what could be saved: memory that is held at a snapshot, and work over the whole
// run.
Json waste_route(const Request& request) {
    constexpr size_t kListed = 50;
    const store::Trace& trace = request.trace();
    const query::Waste waste =
        query::find_waste(trace, {request.optional_text("at"), request.heap(), request.workspace().wrappers},
                          request.progress());
    query::SiteNames names = request.site_names();
    const auto list_json = [&](bool of_work) {
        Json findings = Json::array();
        size_t count = 0;
        for (const query::WasteFinding& finding : waste.findings) {
            if (query::is_work(finding.kind) != of_work || ++count > kListed) continue;
            findings.push(Json::object({{"kind", query::name_of(finding.kind)},
                                        {"site", site_json(trace, names, finding.stack)},
                                        {"bytes", finding.bytes},
                                        {"evidence", clipped(finding.evidence)},
                                        {"remedy", clipped(finding.remedy)}}));
        }
        return Json::object({{"findings", findings}, {"count", count}});
    };
    return Json::object(
        {{"snapshot", chosen_json(waste.chosen)}, {"held", list_json(false)}, {"work", list_json(true)}});
}

}  // namespace memreel::server
