#include "query/growth/growth.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

Json change_json(const query::Change& change) {
    return Json::object({{"delta_bytes", change.delta_bytes},
                         {"delta_count", change.delta_count},
                         {"bytes_per_second", change.bytes_per_second},
                         {"live_bytes", change.live_bytes},
                         {"curve", change.curve},
                         {"trend", query::name_of(change.trend)}});
}

}  // namespace

// A page of the sites whose live bytes changed between `since` and `until`, the most growth first.
Json growth_route(const Request& request) {
    constexpr size_t kPageSites = 100;
    const store::Trace& trace = request.trace();
    const query::GrowthQuestion question{.since = request.text("since", "start"),
                                         .until = request.text("until", "end"),
                                         .heap = request.heap(),
                                         .focus = request.texts("focus"),
                                         .criteria = request.criteria(),
                                         .wrappers = request.workspace().wrappers,
                                         .limit = (request.page() + 1) * kPageSites};
    const query::Growth growth = query::growth_of(trace, question, request.progress());
    query::SiteNames names = request.site_names();
    const auto row_json = [&](const query::SiteGrowth& row) {
        return change_json(row).add(
            {{"site", site_json(trace, names, row.stack)}, {"heap", index_of(row.site.heap)}});
    };
    return Json::object({{"from", trace.seconds(growth.since.time)},
                         {"to", trace.seconds(growth.until.time)},
                         {"total", change_json(growth.total)},
                         {"has_fallen", query::has_fallen_since_peak(growth)},
                         {"sites", Json::array(page_of(growth.sites, request.page(), kPageSites), row_json)},
                         {"first", request.page() * kPageSites},
                         {"count", growth.sites.size() + growth.unlisted_sites}});
}

}  // namespace memreel::server
