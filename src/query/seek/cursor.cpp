#include "query/seek/cursor.hpp"

#include <algorithm>
#include <numeric>

#include "query/seek/site_totals.hpp"

namespace memreel::query {

std::string_view name_of(RowKind kind, NoteKind note) {
    switch (kind) {
        case RowKind::kAllocate: return "allocate";
        case RowKind::kReallocate: return "reallocate";
        case RowKind::kMove: return "move";
        case RowKind::kFree: return "free";
        default: return name_of(note);
    }
}

const Note& NoteFinder::at(Step step) {
    if (const store::ChunkRef* chunk = &trace_->chunk_at(step); chunk != chunk_) {
        chunk_ = nullptr;
        notes_.clear();
        const auto keep = [&](const Note& note) { notes_.push_back(note); };
        trace_->for_each_note(store::NoteKinds::all(), keep, chunk->first_step, chunk->end_step());
        chunk_ = chunk;
    }
    const auto found = std::ranges::lower_bound(notes_, step, {}, &Note::step);
    if (found == notes_.end() || found->step != step) {
        throw Error("{} is damaged: the note of row {} is missing", trace_->path(), step);
    }
    return *found;
}

std::optional<Event> Cursor::next() {
    if (moment_.events >= trace_->events()) return std::nullopt;
    Step last = moment_.step;
    while (!completes_event(row(last).kind)) ++last;
    Event event = event_ending_with(last, moment_.events + 1);
    moment_ = {last + 1, event.stamp.event, event.stamp.time};
    return event;
}

std::optional<Event> Cursor::previous() {
    if (moment_.step <= trace_->first_step()) return std::nullopt;
    Event event = event_ending_with(moment_.step - 1, moment_.events);
    Step first = moment_.step - 1;
    while (first > 0 && !completes_event(row(first - 1).kind)) --first;
    moment_ = {first, moment_.events - 1, first == 0 ? 0 : row(first - 1).time};
    return event;
}

std::span<const SiteTotal> Cursor::totals() {
    const Step step = moment_.step;
    // The totals count as unknown until the move is done, since a damaged chunk would throw half-way.
    const std::optional<Step> from = std::exchange(totals_step_, std::nullopt);
    if (from && std::max(*from, step) - std::min(*from, step) <= store::kMaxChunkRows) {
        move_totals(*trace_, totals_, *from, step);
    } else {
        totals_ = site_totals(*trace_, step);
    }
    totals_step_ = step;
    return totals_;
}

Row Cursor::row(Step step) {
    if (chunk_ == nullptr || step < chunk_->first_step || step >= chunk_->end_step()) {
        const store::ChunkRef& chunk = trace_->chunk_at(step);
        rows_ = trace_->rows(chunk);
        chunk_ = &chunk;
    }
    return (*rows_)[step - chunk_->first_step];
}

Event Cursor::event_ending_with(Step step, uint64_t number) {
    const Row last = row(step);
    Event event{.stamp = {number, last.time, last.thread}, .kind = last.kind, .stack = last.stack};
    if (last.kind == RowKind::kNote) {
        event.note = notes_.at(step);
        event.stack = event.note->stack;
    } else if (last.kind == RowKind::kFree) {
        event.ended = last.block;
    } else {
        event.begun = last.block;
        if (is_allocation(last.kind)) event.stack = trace_->catalog()[last.block.site].stack;
        if (last.kind != RowKind::kAllocate && step > 0 && row(step - 1).kind == RowKind::kRelease) {
            event.ended = row(step - 1).block;
        }
    }
    return event;
}

std::vector<Stamp> stamps_of(const store::Trace& trace, std::span<const Step> steps,
                             const Progress& progress) {
    std::vector<size_t> order(steps.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) { return steps[index]; });

    std::vector<Stamp> stamps(steps.size());
    for (size_t done = 0; done < order.size();) {
        const store::ChunkRef& chunk = trace.chunk_at(steps[order[done]]);
        const auto rows = trace.rows(chunk);
        uint64_t event = chunk.first_event + 1;
        size_t at = 0;
        for (; done < order.size() && steps[order[done]] < chunk.end_step(); ++done) {
            for (; chunk.first_step + at < steps[order[done]]; ++at)
                event += completes_event((*rows)[at].kind);
            stamps[order[done]] = {event, (*rows)[at].time, (*rows)[at].thread};
        }
        report_progress(progress, done, order.size());
    }
    return stamps;
}

}  // namespace memreel::query
