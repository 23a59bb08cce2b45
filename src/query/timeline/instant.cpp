#include "query/timeline/instant.hpp"

#include <algorithm>
#include <span>

#include "query/resident/resident_curve.hpp"
#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

// `time` is later than that of `from` if the cursor stands in a pause between two events.
Moment moved(const IndexedTrace& trace, const Moment& from, Ticks time, InstantQuestion::Move move) {
    if (move == InstantQuestion::Move::kNone) return from;
    const std::span<const Moment> marks = trace.marks();
    if (move == InstantQuestion::Move::kNextMark) {
        const auto next = std::ranges::upper_bound(marks, from.step, {}, &Moment::step);
        return next == marks.end() ? end_of(trace) : *next;
    }
    const auto later =
        std::ranges::lower_bound(marks, from.step + (time > from.time ? 1 : 0), {}, &Moment::step);
    return later == marks.begin() ? start_of(trace) : *std::prev(later);
}

}  // namespace

Instant instant_of(const IndexedTrace& trace, const InstantQuestion& question) {
    const Moment from = time_parameter(trace, question.at, heap_parameter(trace, question.heap));
    const Ticks stated =
        question.at == "end" ? trace.duration() : stated_time(trace, question.at).value_or(0);
    const Ticks time = std::max(from.time, std::min(stated, trace.duration()));
    const Moment at = moved(trace, from, time, question.move);
    Instant instant{.at = at,
                    .time = question.move == InstantQuestion::Move::kNone ? time : at.time,
                    .last_event = Cursor(trace, at).previous(),
                    .heap_bytes = trace.levels().after(at.step),
                    .resident_bytes = resident_bytes_at(trace, at)};
    const HeapSelection all(trace, "");
    for (const HeapId heap : all.heaps()) instant.total_bytes += instant.heap_bytes[index_of(heap)];
    return instant;
}

}  // namespace memreel::query
