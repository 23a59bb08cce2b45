#pragma once

#include <string_view>

#include "query/seek/cursor.hpp"
#include "query/seek/rows.hpp"

namespace memreel::query {

// Names the event that a row belongs to, such as the `heap-reset` that ended a block. It is quick for rows in
// order, however many an event has.
class EventNames {
public:
    explicit EventNames(const store::Trace& trace) : trace_(&trace), notes_(trace) {}

    // The event must be complete.
    std::string_view at(Step step) {
        if (step >= first_ && step < end_) return name_;
        Step last = step;
        RowKind kind = row_at(*trace_, last).kind;
        while (!completes_event(kind)) kind = row_at(*trace_, ++last).kind;
        name_ = name_of(kind, kind == RowKind::kNote ? notes_.at(last).kind : NoteKind{});
        first_ = step;
        end_ = last + 1;
        return name_;
    }

private:
    const store::Trace* trace_;
    NoteFinder notes_;
    Step first_ = 0;  // the rows that are known to have `name_`
    Step end_ = 0;
    std::string_view name_;
};

}  // namespace memreel::query
