#include "query/timeline/site_curve.hpp"
#include "server/routes.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {

// The live bytes of a node over time.
Json curve_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const query::SiteCurve curve =
        query::curve_of_node(trace, {tree_question(request), request.span()}, request.progress());
    return Json::object({{"from", trace.seconds(curve.columns.begin)},
                         {"to", trace.seconds(curve.columns.end) + trace.seconds(1)},
                         {"exact", curve.exact},
                         {"bytes", curve.live_bytes}});
}

}  // namespace memreel::server
