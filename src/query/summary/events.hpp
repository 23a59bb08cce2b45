#pragma once

#include <string>
#include <vector>

#include "query/seek/cursor.hpp"

namespace memreel::query {

struct EventsQuestion {
    std::string at = "peak";
    std::string heap;
    uint64_t count = 20;
    bool backward = false;
};

// kNone if the event is of no heap.
HeapId heap_of_event(const Catalog& catalog, const Event& event);

struct ListedEvent : Event {
    HeapId heap{};
    Stamp origin;  // the allocation of the block that the event ends, if it ends one
};

// Gives the events of a question in batches, since they may be more than fit in memory.
class EventListing {
public:
    EventListing(const store::Trace& trace, const EventsQuestion& question);

    // Empty once all have been given.
    std::vector<ListedEvent> next_batch(const Progress& progress = {});

    // Where the listing stands.
    const Moment& moment() const { return cursor_.moment(); }
    // How many more were asked for. After the last batch, it is above 0 only at an end of the trace.
    uint64_t left() const { return left_; }

private:
    const store::Trace& trace_;
    HeapSelection heaps_;
    Cursor cursor_;
    bool backward_;
    uint64_t left_;
};

}  // namespace memreel::query
