#include <string>
#include <utility>
#include <vector>

#include "query/resident/uncounted.hpp"
#include "query/tree/axes.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

// The largest first.
Json heaps_json(const query::IndexedTrace& trace) {
    const Catalog& catalog = trace.catalog();
    std::vector<HeapId> heaps;
    for (size_t heap = 1; heap < catalog.heaps.size(); ++heap) heaps.push_back(static_cast<HeapId>(heap));
    BoundedList list(kMaxListBytes);
    for (const HeapId heap : trace.levels().by_peak(std::move(heaps))) {
        list.add(Json::object({{"id", index_of(heap)},
                               {"name", catalog.name_of(heap)},
                               {"in_total", catalog[heap].counts_in_totals()}}));
    }
    return list.values();
}

}  // namespace

// What a trace is, and what can be asked of it.
Json info_route(const Request& request) {
    const query::IndexedTrace& trace = request.trace();
    BoundedList caveats(50'000);
    if (const std::string uncounted = query::describe_uncounted_memory(trace); !uncounted.empty())
        caveats.add(uncounted);
    for (const std::string& caveat : trace.caveats()) caveats.add(clipped(caveat, 1000));
    std::vector<Json> presets;
    for (const query::Perspective& preset : query::perspectives())
        presets.push_back(Json::object({{"name", preset.name}, {"axes", preset.axes}}));
    const auto& baseline = request.workspace().baseline;
    return Json::object({
        {"summary", summary_json(trace)},
        {"tick", trace.seconds(1)},
        {"heaps", heaps_json(trace)},
        {"heap_count", trace.catalog().heaps.size() - 1},
        {"marks", trace.count_notes({NoteKind::kMark})},
        {"anomalies", trace.count_notes({NoteKind::kAnomaly})},
        {"caveats", caveats.values()},
        {"sample_gap", trace.process().sample_gap},
        {"free_stacks", trace.process().free_stacks},
        {"perspectives", presets},
        {"axes", std::vector(query::axis_names().begin(), query::axis_names().end())},
        {"baseline", baseline ? summary_json(*baseline) : Json()},
    });
}

}  // namespace memreel::server
