#include "query/seek/cursor.hpp"
#include "query/sites/stacks.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

Json event_json(const store::Trace& trace, const query::Moment& moment) {
    const std::optional<query::Event> event = query::Cursor(trace, moment).previous();
    if (!event) return {};
    const std::optional<Block>& block = event->begun ? event->begun : event->ended;
    std::string text;
    if (block) {
        text = brief(
            trace.frames()
                [query::SiteNames(trace, {}).allocation_site(trace.catalog()[block->site].stack).function]);
    } else if (event->note) {
        text = clipped(event->note->kind == NoteKind::kAnomaly ? describe_anomaly(*event->note)
                                                               : event->note->text);
    }
    return object({{"kind", query::name_of(event->kind, event->note ? event->note->kind : NoteKind{})},
                   {"address", block ? address_json(block->address) : Json()},
                   {"size", block ? Json(block->size) : Json()},
                   {"text", text}});
}

// The nearest level may be from just after a great free, and so the last one before counts. A sample
// that no event parts from the moment is as good.
Json last_resident_json(const store::Trace& trace, const query::Moment& moment) {
    const auto samples = trace.residency();
    const auto later_sample = std::ranges::upper_bound(samples, moment.step, {}, &store::ResidencyRef::step);
    const Ticks time =
        std::max(moment.time, later_sample == samples.begin() ? 0 : std::prev(later_sample)->time);
    const auto levels = trace.resident_levels();
    const auto later = std::ranges::upper_bound(levels, time, {}, &ResidentLevel::time);
    return later == levels.begin() ? Json() : Json(std::prev(later)->bytes);
}

// The ends of the trace stand in for a mark that is not there.
query::Moment moved(const OpenTrace& trace, const query::Moment& from, std::string_view move) {
    const std::span<const query::Moment> marks = trace.marks();
    if (move == "next-mark") {
        const auto next = std::ranges::upper_bound(marks, from.step, {}, &query::Moment::step);
        return next == marks.end() ? query::end_of(trace) : *next;
    }
    const auto later = std::ranges::lower_bound(marks, from.step, {}, &query::Moment::step);
    return later == marks.begin() ? query::start_of(trace) : *std::prev(later);
}

}  // namespace

// Where `at` is, or the mark next to it; the event that led there; and each heap's live bytes.
Json moment_route(const Request& request) {
    constexpr size_t kMaxHeaps = 20'000;
    const OpenTrace& trace = request.trace();
    query::Moment moment = request.moment("at", "peak");
    const std::string move = request.choice("move", {"none", "next-mark", "previous-mark"});
    if (move != "none") moment = moved(trace, moment, move);

    std::vector<uint64_t> levels = trace.levels().after(moment.step);
    const query::HeapSelection all(trace, "");
    uint64_t total = 0;
    for (const HeapId heap : all.heaps()) total += levels[index_of(heap)];
    levels.resize(std::min(levels.size(), kMaxHeaps));
    return object({{"at", moment_json(trace, moment)},
                   {"last", event_json(trace, moment)},
                   {"total_bytes", total},
                   {"heap_bytes", levels},
                   {"resident_bytes", last_resident_json(trace, moment)}});
}

}  // namespace memreel::server
