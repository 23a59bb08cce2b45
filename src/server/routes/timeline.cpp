#include <cmath>

#include "query/seek/cursor.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kMaxSeries = 10;
constexpr size_t kQuickChunks = 8;
constexpr size_t kFineChunks = 400;
constexpr size_t kMaxMarks = 200;

// A series for each of the largest heaps, and one for the rest.
std::vector<std::vector<HeapId>> series_of(const query::HeapSelection& selection,
                                           const query::HeapLevels& levels) {
    std::vector<HeapId> heaps = selection.heaps();
    std::ranges::stable_sort(heaps, std::greater(), [&](HeapId heap) { return levels.peak(heap); });
    std::vector<std::vector<HeapId>> series(std::min(heaps.size(), kMaxSeries));
    for (size_t i = 0; i < heaps.size(); ++i) series[std::min(i, kMaxSeries - 1)].push_back(heaps[i]);
    return series;
}

std::string label_of(const Note& note) {
    if (note.kind != NoteKind::kCollection) return note.text;
    return fmt::format("Collection of generation {}: {} objects dead", note.value, note.count);
}

// If there are many, only the first of each stretch of time, with the number that it stands for.
Json marks_json(const OpenTrace& trace, std::span<const query::Moment> all, query::TimeColumns columns) {
    auto mark = std::ranges::lower_bound(all, columns.begin, {}, &query::Moment::time);
    const auto end = std::ranges::upper_bound(all, columns.end, {}, &query::Moment::time);
    const bool few = static_cast<size_t>(end - mark) <= kMaxMarks;
    columns.count = kMaxMarks;
    query::NoteFinder notes(trace);
    std::vector<Json> marks;
    while (mark != end) {
        const Ticks last = columns.last_time_of(columns.column_of(mark->time));
        const auto next =
            few ? mark + 1 : std::ranges::upper_bound(mark, end, last, {}, &query::Moment::time);
        marks.push_back(object({{"name", clipped(label_of(notes.at(mark->step - 1)))},
                                {"at", moment_json(trace, *mark)},
                                {"count", next - mark}}));
        mark = next;
    }
    return marks;
}

// [seconds, bytes] of the highest level in each column, and of the one beyond each end.
Json resident_json(const store::Trace& trace, const query::TimeColumns& columns) {
    std::map<size_t, ResidentLevel> kept;
    for (const ResidentLevel& level : trace.resident_levels()) {
        if (level.time > columns.end) {
            kept[SIZE_MAX] = level;
            break;
        }
        const bool before = level.time < columns.begin;
        ResidentLevel& highest = kept[before ? 0 : 1 + columns.column_of(level.time)];
        if (before || level.bytes >= highest.bytes) highest = level;
    }
    std::vector<std::vector<Json>> points;
    points.reserve(kept.size());
    for (const auto& [column, level] : kept) points.push_back({trace.seconds(level.time), level.bytes});
    return points;
}

}  // namespace

// The curves between two times. With `fine`, many more chunks are read for them.
Json timeline_route(const Request& request) {
    const OpenTrace& trace = request.trace();
    const query::TimelineOptions options{request.columns(), series_of(request.heaps(), trace.levels()),
                                         request.flag("fine") ? kFineChunks : kQuickChunks};
    query::Timeline timeline = trace.levels().timeline(options, request.progress());
    std::vector<Json> series;
    for (size_t i = 0; i < options.series.size(); ++i) {
        const std::vector<HeapId>& heaps = options.series[i];
        series.push_back(object({{"heap", heaps.size() == 1 ? Json(index_of(heaps[0])) : Json()},
                                 {"bytes", timeline.series[i]}}));
    }
    for (double& count : timeline.allocations) count = std::round(count * 100) / 100;
    return object({
        {"from", trace.seconds(options.columns.begin)},
        {"to", trace.seconds(options.columns.end) + trace.seconds(1)},
        {"exact", timeline.exact},
        {"series", series},
        {"total", timeline.total},
        {"allocations", timeline.allocations},
        {"highest", moment_json(trace, query::at_step(trace, timeline.highest))},
        {"marks", marks_json(trace, trace.marks(), options.columns)},
        {"collections", marks_json(trace, trace.collections(), options.columns)},
        {"resident", resident_json(trace, options.columns)},
    });
}

}  // namespace memreel::server
