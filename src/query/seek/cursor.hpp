#pragma once

#include <optional>

#include "query/seek/moment.hpp"
#include "query/seek/progress.hpp"

namespace memreel::query {

// When an event happened, and on which thread.
struct Stamp {
    uint64_t event = 0;  // counted from 1, so `@event` is the moment just after it
    Ticks time = 0;
    ThreadId thread{};

    bool operator==(const Stamp&) const = default;
};

struct Event {
    Stamp stamp;
    RowKind kind{};              // one that completes an event
    std::optional<Block> begun;  // by an allocation, reallocation or move
    std::optional<Block> ended;  // by a free, reallocation or move
    std::optional<Note> note;
    StackId stack{};

    bool operator==(const Event&) const = default;
};

// `allocate`, `reallocate`, `move`, `free`, or the name of a note's kind.
std::string_view name_of(RowKind kind, NoteKind note);

// Reads single notes, quickly if they are near each other.
class NoteFinder {
public:
    explicit NoteFinder(const store::Trace& trace) : trace_(&trace) {}

    const Note& at(Step step);

private:
    const store::Trace* trace_;
    const store::ChunkRef* chunk_ = nullptr;
    std::vector<Note> notes_;
};

// A place between two events, which can be moved either way. For one thread at a time.
class Cursor {
public:
    explicit Cursor(const store::Trace& trace, Moment moment = {})
        : trace_(&trace), moment_(moment), notes_(trace) {}

    const Moment& moment() const { return moment_; }
    void seek(Moment moment) { moment_ = moment; }

    // Each passes one event and returns it, unless the cursor is at that end of the trace.
    std::optional<Event> next();
    std::optional<Event> previous();

    // What each site has done up to here. After a short move, only the rows in between are read.
    std::span<const SiteTotal> totals();

private:
    Row row(Step step);
    Event event_ending_with(Step step, uint64_t number);

    const store::Trace* trace_;
    Moment moment_;
    NoteFinder notes_;
    const store::ChunkRef* chunk_ = nullptr;
    std::shared_ptr<const std::vector<Row>> rows_;
    std::optional<Step> totals_step_;
    std::vector<SiteTotal> totals_;
};

// The events that the rows belong to, such as the births of some blocks. Reads each chunk once.
std::vector<Stamp> stamps_of(const store::Trace& trace, std::span<const Step> steps,
                             const Progress& progress = {});

}  // namespace memreel::query
