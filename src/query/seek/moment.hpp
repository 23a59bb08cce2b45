#pragma once

#include <string_view>

#include "query/seek/heap_selection.hpp"

namespace memreel::query {

// An instant between two events. A cut trace may end in rows of an unfinished event, which no
// Moment includes.
struct Moment {
    Step step = 0;        // the rows applied
    uint64_t events = 0;  // the events applied
    Ticks time = 0;       // of the last of them

    bool operator==(const Moment&) const = default;
};

// The first instant that is kept. Where the start was dropped, the blocks that were live by then are older.
// After the rows that only set the scene: the blocks from before an attach, or from a dropped start.
Moment start_of(const store::Trace& trace);
// An earlier moment has only the blocks that survived until the start, and so is no state of the program.
Moment not_before_start(const store::Trace& trace, const Moment& moment);
Moment end_of(const store::Trace& trace);
// The first moment at which the heaps together hold their most bytes.
Moment peak_of(const store::Trace& trace, const HeapSelection& heaps);

// These three stop at the end of the trace.
Moment after_events(const store::Trace& trace, uint64_t events);
// After the last event at or before `time`.
Moment at_time(const store::Trace& trace, Ticks time);
// After the last event that the first `step` rows complete.
Moment at_step(const store::Trace& trace, Step step);

// `start`, `end`, `peak` (of `heaps`), `@12345`, `mark:NAME`, `mark:NAME:3`, or what stated_time() reads.
Moment resolve_time(const store::Trace& trace, std::string_view expression, const HeapSelection& heaps);
// The same for a bound on when blocks were allocated. A time before a dropped start is then taken as it is.
Moment resolve_bound(const store::Trace& trace, std::string_view expression, const HeapSelection& heaps);

// `1.5s`, `200ms` or `1.5`, rounded down to the trace's ticks.
Ticks resolve_duration(const store::Trace& trace, std::string_view expression);
// The time that `1.5s`, `start+10min`, `end-30s` or `14:05:30` states; nothing for any other expression.
std::optional<Ticks> stated_time(const store::Trace& trace, std::string_view expression);

}  // namespace memreel::query
