#include <cmath>
#include <vector>

#include "query/timeline/tracks.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The curves between two times. With `fine`, many more chunks are decoded for them.
Json timeline_route(const Request& request) {
    const query::IndexedTrace& trace = request.trace();
    const query::Tracks tracks =
        query::tracks_of(trace, {request.heap(), request.span(), request.flag("fine")}, request.progress());

    Json series = Json::array();
    for (size_t i = 0; i < tracks.series.size(); ++i) {
        const std::vector<HeapId>& heaps = tracks.series[i];
        series.push(Json::object({{"heap", heaps.size() == 1 ? Json(index_of(heaps[0])) : Json()},
                                  {"bytes", tracks.timeline.series[i]}}));
    }
    const auto mark_json = [&](const query::MarkGroup& group) {
        return Json::object(
            {{"name", clipped(group.name)}, {"at", moment_json(trace, group.at)}, {"count", group.count}});
    };
    const auto point_json = [&](const ResidentLevel& level) {
        return std::vector<Json>{trace.seconds(level.time), level.bytes};
    };
    const auto two_decimals = [](double count) { return std::round(count * 100) / 100; };
    return span_json(trace, tracks.columns)
        .add({
            {"exact", tracks.timeline.exact},
            {"series", series},
            {"total", tracks.timeline.total},
            {"allocations", Json::array(tracks.timeline.allocations, two_decimals)},
            {"highest", moment_json(trace, tracks.highest)},
            {"marks", Json::array(tracks.marks, mark_json)},
            {"collections", Json::array(tracks.collections, mark_json)},
            {"failures", Json::array(tracks.failures, mark_json)},
            {"resident", Json::array(tracks.resident, point_json)},
        });
}

}  // namespace memreel::server
