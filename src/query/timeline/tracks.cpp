#include "query/timeline/tracks.hpp"

#include <algorithm>
#include <span>

#include "query/resident/resident_curve.hpp"
#include "query/seek/cursor.hpp"
#include "query/seek/parameters.hpp"
#include "query/summary/failures.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxSeries = 10;
constexpr size_t kQuickChunks = 8;
constexpr size_t kFineChunks = 400;
constexpr size_t kMaxMarks = 200;

std::vector<std::vector<HeapId>> series_of(std::span<const HeapId> largest_first) {
    std::vector<std::vector<HeapId>> series(std::min(largest_first.size(), kMaxSeries));
    for (size_t i = 0; i < largest_first.size(); ++i)
        series[std::min(i, kMaxSeries - 1)].push_back(largest_first[i]);
    return series;
}

std::string mark_name(const Note& note) {
    if (note.kind == NoteKind::kFailedAllocation)
        return fmt::format("A request for {} failed", describe_request(note.size));
    if (note.kind != NoteKind::kCollection) return note.text;
    return fmt::format("Collection of generation {}: {} objects dead", note.value, note.count);
}

std::vector<MarkGroup> group_marks(const store::Trace& trace, std::span<const Moment> all,
                                   TimeColumns columns) {
    auto mark = std::ranges::lower_bound(all, columns.begin, {}, &Moment::time);
    const auto end = std::ranges::upper_bound(all, columns.end, {}, &Moment::time);
    const bool few = static_cast<size_t>(end - mark) <= kMaxMarks;
    columns.count = kMaxMarks;
    NoteFinder notes(trace);
    std::vector<MarkGroup> groups;
    while (mark != end) {
        const Ticks last = columns.last_time_of(columns.column_of(mark->time));
        const auto next = few ? mark + 1 : std::ranges::upper_bound(mark, end, last, {}, &Moment::time);
        groups.push_back({mark_name(notes.at(mark->step - 1)), *mark, static_cast<size_t>(next - mark)});
        mark = next;
    }
    return groups;
}

}  // namespace

Tracks tracks_of(const IndexedTrace& trace, const TimelineQuestion& question, const Progress& progress) {
    Tracks tracks{.columns = columns_of(trace, question.span),
                  .series = series_of(trace.levels().by_peak(heap_parameter(trace, question.heap).heaps()))};
    tracks.timeline = trace.levels().timeline(
        {tracks.columns, tracks.series, question.fine ? kFineChunks : kQuickChunks}, progress);
    tracks.highest = at_step(trace, tracks.timeline.highest);
    tracks.marks = group_marks(trace, trace.marks(), tracks.columns);
    tracks.collections = group_marks(trace, trace.collections(), tracks.columns);
    tracks.failures = group_marks(trace, trace.failures(), tracks.columns);
    tracks.resident = resident_points(trace, tracks.columns);
    return tracks;
}

}  // namespace memreel::query
