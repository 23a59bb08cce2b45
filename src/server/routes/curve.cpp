#include "query/timeline/site_curve.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {

// The live bytes of a node over time.
Json curve_route(const Request& request) {
    const auto [trace, tree] = sided_question(request);
    const query::SiteCurves curve = query::curve_of_node(trace, {tree, request.span()}, request.progress());
    return span_json(trace, curve.columns).add({{"exact", curve.exact}, {"bytes", curve.live_bytes.front()}});
}

}  // namespace memreel::server
