#include "query/timeline/site_curve.hpp"
#include "server/routes.hpp"
#include "server/tree_question.hpp"

namespace memreel::server {

// The live bytes of a node over time.
Json curve_route(const Request& request) {
    constexpr size_t kMaxChunks = 400;
    const store::Trace& trace = request.trace();
    const query::TimeColumns columns = request.columns();
    const query::SiteCurve curve =
        query::site_curve(trace, TreeQuestion(request).sites(), columns, kMaxChunks, request.progress());
    return object({{"from", trace.seconds(columns.begin)},
                   {"to", trace.seconds(columns.end) + trace.seconds(1)},
                   {"exact", curve.exact},
                   {"bytes", curve.live_bytes}});
}

}  // namespace memreel::server
