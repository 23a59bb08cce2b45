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
Json heaps_json(const query::IndexedTrace& trace, uint64_t limit) {
    const Catalog& catalog = trace.catalog();
    std::vector<HeapId> heaps;
    for (size_t heap = 1; heap < catalog.heaps.size(); ++heap) heaps.push_back(static_cast<HeapId>(heap));
    BoundedList list(kMaxListBytes * 3 / 4);
    for (const HeapId heap : trace.levels().by_peak(std::move(heaps))) {
        if (list.size() == limit) break;
        list.add(Json::object({{"id", index_of(heap)},
                               {"name", catalog.name_of(heap)},
                               {"in_total", catalog[heap].counts_in_totals()}}));
    }
    return list.values();
}

// If they are too many, the latest.
Json snapshots_json(const store::Trace& trace, std::span<const store::SnapshotRef> taken) {
    constexpr size_t kListed = 300;
    return Json::array(taken.last(std::min(taken.size(), kListed)), [&](const store::SnapshotRef& snapshot) {
        return Json::object({{"seconds", trace.seconds(snapshot.time)},
                             {"when", clipped(query::describe_trigger(snapshot), 60)},
                             {"bytes", snapshot.bytes}});
    });
}

}  // namespace

// What a trace is, and what can be asked of it. `heaps` limits how many of those are listed.
Json info_route(const Request& request) {
    const query::IndexedTrace& trace = request.trace();
    BoundedList caveats(50'000);
    if (const std::string uncounted = query::describe_uncounted_memory(trace); !uncounted.empty())
        caveats.add(uncounted);
    for (const std::string& caveat : trace.caveats()) caveats.add(clipped(caveat, 1000));
    std::vector<Json> presets;
    for (const query::Perspective& preset : query::perspectives())
        presets.push_back(Json::object({{"name", preset.name}, {"axes", preset.axes}}));
    const auto& baseline = request.baseline();
    const store::SnapshotList snapshots = store::list_snapshots(trace);
    return Json::object({
        {"summary", summary_json(trace)},
        {"tick", trace.seconds(1)},
        {"heaps", heaps_json(trace, request.number("heaps", 1, UINT64_MAX, UINT64_MAX))},
        {"heap_count", trace.catalog().heaps.size() - 1},
        {"marks", trace.count_notes({NoteKind::kMark})},
        {"anomalies", trace.count_notes({NoteKind::kAnomaly})},
        {"caveats", caveats.values()},
        {"sample_gap", trace.process().sample_gap},
        {"free_stacks", trace.process().free_stacks},
        {"perspectives", presets},
        {"axes", std::vector(query::axis_names().begin(), query::axis_names().end())},
        {"baseline", baseline ? summary_json(*baseline) : Json()},
        {"snapshots", snapshots_json(trace, snapshots.taken)},
        {"why_no_snapshot", snapshots.taken.empty() ? query::why_no_snapshot(trace, snapshots) : ""},
        {"is_child", trace.process().start == StartKind::kFork || trace.process().start == StartKind::kExec},
    });
}

}  // namespace memreel::server
