#include "query/timeline/site_curve.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The live bytes over time of the functions that hold most. The last series, without a name, is all others.
Json sites_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const query::LargestSites sites = query::curves_of_largest_sites(
        trace, {request.heap(), request.span(), request.workspace().wrappers}, request.progress());
    Json series = Json::array();
    for (size_t i = 0; i < sites.live_bytes.size(); ++i) {
        const Json function = i < sites.functions.size() ? function_json(trace, sites.functions[i]) : Json();
        series.push(Json::object({{"function", function}, {"bytes", sites.live_bytes[i]}}));
    }
    return span_json(trace, sites.columns).add({{"exact", sites.exact}, {"series", series}});
}

}  // namespace memreel::server
