#include "query/summary/events.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

constexpr size_t kBatchEvents = 65536;

}  // namespace

HeapId heap_of_event(const Catalog& catalog, const Event& event) {
    if (event.begun) return catalog[event.begun->site].heap;
    if (event.ended) return catalog[event.ended->site].heap;
    return event.note ? event.note->heap : HeapId::kNone;
}

EventListing::EventListing(const store::Trace& trace, const EventsQuestion& question)
    : trace_(trace),
      heaps_(heap_parameter(trace, question.heap)),
      cursor_(trace, time_parameter(trace, question.at, heaps_)),
      backward_(question.backward),
      left_(question.count) {}

std::vector<ListedEvent> EventListing::next_batch(const Progress& progress) {
    const Catalog& catalog = trace_.catalog();
    std::vector<ListedEvent> events;
    std::vector<Step> births;
    while (events.size() < std::min<uint64_t>(left_, kBatchEvents)) {
        std::optional<Event> event = backward_ ? cursor_.previous() : cursor_.next();
        if (!event) break;
        const uint64_t number = event->stamp.event;
        if (number % kBatchEvents == 0)
            report_progress(progress, backward_ ? trace_.events() - number : number, trace_.events());
        const HeapId heap = heap_of_event(catalog, *event);
        if (!heaps_.is_total() && !heaps_.contains(heap)) continue;
        if (event->ended) births.push_back(event->ended->birth);
        events.push_back({std::move(*event), heap});
    }
    left_ -= events.size();

    // The allocations are looked up together, so that each chunk is decoded once for the batch.
    const std::vector<Stamp> origins = stamps_of(trace_, births);
    auto origin = origins.begin();
    for (ListedEvent& event : events) {
        if (event.ended) event.origin = *origin++;
    }
    return events;
}

}  // namespace memreel::query
