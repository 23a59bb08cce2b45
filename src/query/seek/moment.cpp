#include "query/seek/moment.hpp"

#include "query/seek/rows.hpp"

namespace memreel::query {
namespace {

// The moment after the last event that the accepted rows complete. `included` must accept some first rows of
// the chunk, and none after those.
template <class Included>
Moment last_within(const store::Trace& trace, const store::ChunkRef& chunk, Included included) {
    Moment moment{.events = chunk.first_event};
    Step step = chunk.first_step;
    const auto rows = trace.rows(chunk);
    for (const Row& row : *rows) {
        if (!included(row, step++, moment.events)) break;
        if (completes_event(row.kind)) moment = {step, moment.events + 1, row.time};
    }
    return moment.step == 0 ? after_events(trace, moment.events) : moment;
}

// Heaps of different kinds may share a name. No level is stored for their sum, so it is replayed.
Step replayed_peak(const store::Trace& trace, const HeapSelection& heaps) {
    const Catalog& catalog = trace.catalog();
    store::Level level;
    for_each_row(trace, 0, trace.steps(), [&](const Row& row, Step step) {
        if (row.kind != RowKind::kNote && heaps.contains(catalog[row.block.site].heap)) {
            level.last += begins_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes();
        }
        if (completes_event(row.kind)) level.observe(step + 1);
    });
    return level.most_step;
}

}  // namespace

Moment start_of(const store::Trace& trace) {
    if (trace.dropped()) return at_step(trace, trace.first_step());
    Moment start;
    trace.for_each_note({NoteKind::kOldBlocks}, [&](const Note& note) {
        start = {note.step + 1, note.event + 1, note.time};
    });
    return start;
}

Moment not_before_start(const store::Trace& trace, const Moment& moment) {
    return moment.step < trace.first_step() ? start_of(trace) : moment;
}

Moment end_of(const store::Trace& trace) { return after_events(trace, trace.events()); }

Moment peak_of(const store::Trace& trace, const HeapSelection& heaps) {
    if (!heaps.is_total() && heaps.heaps().size() > 1)
        return not_before_start(trace, at_step(trace, replayed_peak(trace, heaps)));
    store::Level highest;
    const auto consider = [&](const store::Level& level) {
        if (level.most > highest.most) highest = level;
    };
    for (const store::ChunkRef& chunk : trace.chunks()) {
        if (heaps.is_total()) {
            consider(chunk.total);
            continue;
        }
        for (const store::HeapLevel& heap : trace.detail(chunk).heaps) {
            if (heaps.contains(heap.heap)) consider(heap.level);
        }
    }
    return highest.most == 0 ? start_of(trace)
                             : not_before_start(trace, at_step(trace, highest.most_step + 1));
}

Moment after_events(const store::Trace& trace, uint64_t events) {
    events = std::min(events, trace.events());
    if (events == 0) return {};
    if (events <= trace.chunks().front().first_event) return {.events = trace.chunks().front().first_event};
    const store::ChunkRef& chunk = *std::ranges::partition_point(
        trace.chunks(),
        [&](const store::ChunkRef& earlier) { return earlier.first_event + earlier.events < events; });
    return last_within(trace, chunk, [&](const Row&, Step, uint64_t before) { return before < events; });
}

Moment at_time(const store::Trace& trace, Ticks time) {
    const auto chunk = std::ranges::upper_bound(trace.chunks(), time, {}, &store::ChunkRef::last_time);
    if (chunk == trace.chunks().end()) return end_of(trace);
    return last_within(trace, *chunk, [&](const Row& row, Step, uint64_t) { return row.time <= time; });
}

Moment at_step(const store::Trace& trace, Step step) {
    if (step >= trace.steps()) return end_of(trace);
    return last_within(trace, trace.chunk_at(step),
                       [&](const Row&, Step row, uint64_t) { return row < step; });
}

}  // namespace memreel::query
