#include "query/timeline/instant.hpp"

#include <algorithm>
#include <span>

#include "query/resident/resident_curve.hpp"
#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

Moment moved(const IndexedTrace& trace, const Moment& from, InstantQuestion::Move move) {
    if (move == InstantQuestion::Move::kNone) return from;
    const std::span<const Moment> marks = trace.marks();
    if (move == InstantQuestion::Move::kNextMark) {
        const auto next = std::ranges::upper_bound(marks, from.step, {}, &Moment::step);
        return next == marks.end() ? end_of(trace) : *next;
    }
    const auto later = std::ranges::lower_bound(marks, from.step, {}, &Moment::step);
    return later == marks.begin() ? start_of(trace) : *std::prev(later);
}

}  // namespace

Instant instant_of(const IndexedTrace& trace, const InstantQuestion& question) {
    const Moment at =
        moved(trace, time_parameter(trace, question.at, heap_parameter(trace, question.heap)), question.move);
    Instant instant{.at = at,
                    .last_event = Cursor(trace, at).previous(),
                    .heap_bytes = trace.levels().after(at.step),
                    .resident_bytes = resident_bytes_at(trace, at)};
    const HeapSelection all(trace, "");
    for (const HeapId heap : all.heaps()) instant.total_bytes += instant.heap_bytes[index_of(heap)];
    return instant;
}

}  // namespace memreel::query
