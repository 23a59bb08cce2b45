// The table `events`.

#include <algorithm>

#include "query/diff/diff.hpp"
#include "query/seek/chunk_filter.hpp"
#include "query/summary/events.hpp"
#include "sql/conditions.hpp"
#include "sql/tables/tables.hpp"

namespace memreel::sql {
namespace {

using query::Event;

// Reads the events in a range of numbers, and skips the chunks that have none of a heap or of some addresses.
class EventBatches {
public:
    EventBatches(const Source& source, const Conditions& conditions)
        : trace_(source.trace()),
          progress_(source.all().options().progress),
          cursor_(trace_),
          heap_(conditions.text("heap")),
          addresses_(conditions.addresses()) {
        const Span rows = conditions.rows_between(source, "seconds");
        const Bounds numbers = conditions.bounds("event");
        first_ = done_ = std::max({query::start_of(trace_).events, query::at_step(trace_, rows.begin).events,
                                   saturated(numbers.least - 1)});
        last_ = std::min(query::at_step(trace_, rows.end).events, saturated(numbers.most));
        // Without a name, the events of mappings are among those asked for.
        for (const std::string& name : heap_ ? std::vector{*heap_} : std::vector<std::string>{"", "mmap"}) {
            if (const std::optional<query::HeapSelection> heaps = query::find_heaps(trace_, name))
                filters_.push_back({.heaps = *heaps, .addresses = addresses_});
        }
    }

    std::span<const Event> operator()() {
        constexpr uint64_t kBatchEvents = 4096;
        batch_.clear();
        while (done_ < last_ && done_ >= chunk_end_) enter_chunk();
        if (done_ >= last_) return {};
        if (cursor_.moment().events != done_ || done_ == first_)
            cursor_.seek(query::after_events(trace_, done_));
        for (const uint64_t end = std::min({last_, chunk_end_, done_ + kBatchEvents}); done_ < end; ++done_) {
            if (std::optional<Event> event = cursor_.next()) batch_.push_back(std::move(*event));
        }
        return batch_;
    }

private:
    // Finds the chunk of the next event, and passes over it if it has nothing that is asked for.
    void enter_chunk() {
        const store::ChunkRef& chunk = *std::ranges::partition_point(
            trace_.chunks(),
            [&](const store::ChunkRef& earlier) { return earlier.first_event + earlier.events <= done_; });
        chunk_end_ = chunk.first_event + chunk.events;
        query::report_progress(progress_, done_ - first_, last_ - first_);
        if (!may_have_any(chunk)) done_ = chunk_end_;
    }

    bool may_have_any(const store::ChunkRef& chunk) const {
        if (!heap_ && addresses_ == query::kAllAddresses) return true;
        bool found = std::ranges::any_of(filters_, [&](const query::BlockFilter& filter) {
            return query::may_touch(trace_, chunk, filter);
        });
        if (found) return true;
        // A chunk's summary is about blocks alone.
        const auto look_at = [&](const Note& note) {
            found = found || ((!heap_ || trace_.catalog().name_of(note.heap) == *heap_) &&
                              query::touches({.address = note.address}, addresses_));
        };
        trace_.for_each_note(store::NoteKinds::all(), look_at, chunk.first_step, chunk.end_step());
        return found;
    }

    const store::Trace& trace_;
    const query::Progress& progress_;
    query::Cursor cursor_;
    std::optional<std::string> heap_;
    Range addresses_;
    std::vector<query::BlockFilter> filters_;
    // Counts of events from the start of the trace.
    uint64_t first_ = 0;
    uint64_t last_ = 0;
    uint64_t done_ = 0;
    uint64_t chunk_end_ = 0;
    std::vector<Event> batch_;
};

// The block that the event begins, or else the one that it ends.
const Block* block_of(const Event& event) {
    return event.begun ? &*event.begun : event.ended ? &*event.ended : nullptr;
}

// The block that a reallocation or a move replaces.
const Block* replaced_block_of(const Event& event) {
    return event.begun && event.ended ? &*event.ended : nullptr;
}

template <uint64_t Block::*OfBlock, uint64_t Note::*OfNote>
Value figure_of_event(Source& /*source*/, const Event& event) {
    if (const Block* block = block_of(event)) return integer(block->*OfBlock);
    return event.note ? integer_or_null((*event.note).*OfNote) : Value();
}

template <uint64_t Block::*OfBlock>
Value figure_of_replaced(Source& /*source*/, const Event& event) {
    const Block* block = replaced_block_of(event);
    return block != nullptr ? integer(block->*OfBlock) : Value();
}

}  // namespace

Table events_table() {
    return make_table<Event>({
        .name = "events",
        .help = "Everything that happened, in order",
        .is_large = true,
        .open = [](Source& source, const Conditions& conditions) -> Batches<Event> {
            return EventBatches(source, conditions);
        },
        .key = [](const Event& event) { return event.stamp.event; },
        .fields =
            {
                {{"event", kInteger, "Its number, as after @ in a time", Index::kRange},
                 [](Source&, const Event& event) { return integer(event.stamp.event); }},
                {{"seconds", kSeconds, "When it happened", Index::kRange},
                 [](Source& source, const Event& event) { return Value(source.seconds(event.stamp.time)); }},
                {{"thread", kInteger, "The id of its thread"},
                 [](Source&, const Event& event) { return integer_or_null(index_of(event.stamp.thread)); }},
                {{"kind", kText, "allocate, reallocate, free, mark, anomaly and so on"},
                 [](Source&, const Event& event) {
                     return Value(query::name_of(event.kind, event.note ? event.note->kind : NoteKind{}));
                 }},
                {{"heap", kText, "The allocator; mmap is the address space", Index::kName},
                 [](Source& source, const Event& event) {
                     return source.text(source.catalog()[query::heap_of_event(source.catalog(), event)].name);
                 }},
                {{"address", kAddress, "Of the block that it begins, or else ends", Index::kRange},
                 figure_of_event<&Block::address, &Note::address>},
                {{"size", kInteger, "Of that block"}, figure_of_event<&Block::size, &Note::size>},
                {{"old_address", kAddress, "Before a reallocation or a move"},
                 figure_of_replaced<&Block::address>},
                {{"old_size", kInteger, "Before a reallocation or a move"}, figure_of_replaced<&Block::size>},
                {{"function", kText, "The site of its own stack, which a free has only with --free-stacks"},
                 [](Source& source, const Event& event) {
                     return source.text(source.allocation_site(event.stack).function);
                 }},
                {{"file", kText, "Of that site"},
                 [](Source& source, const Event& event) {
                     return source.text(source.allocation_site(event.stack).file);
                 }},
                {{"line", kInteger, "Of that site"},
                 [](Source& source, const Event& event) {
                     return integer_or_null(source.allocation_site(event.stack).line);
                 }},
                {{"stack_id", kInteger, "Its own stack"},
                 [](Source& source, const Event& event) { return source.id(event.stack); }},
                {{"text", kText, "A mark's name, what is wrong in an anomaly, and the like"},
                 [](Source&, const Event& event) {
                     if (!event.note) return Value();
                     return text_or_null(event.note->kind == NoteKind::kAnomaly
                                             ? describe_anomaly(*event.note)
                                             : event.note->text);
                 }},
            },
    });
}

}  // namespace memreel::sql
