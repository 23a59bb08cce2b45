// The tables `blocks` and `mappings`.

#include <absl/strings/ascii.h>

#include "query/diff/diff.hpp"
#include "query/seek/stay_scan.hpp"
#include "sql/conditions.hpp"
#include "sql/tables/tables.hpp"

namespace memreel::sql {
namespace {

using query::Stay;

const Site& site_of(const Source& source, const Stay& stay) { return source.catalog()[stay.block.site]; }

const store::Location& location_of(Source& source, const Stay& stay) {
    return source.allocation_site(site_of(source, stay).stack);
}

bool has_ended(const Stay& stay) { return stay.ended != Stay::kEndless; }

// The rows up to the instant that `live_at` names. Nothing if the process was not running then. The peak and
// the end are each process's own; any other time is that of the first.
std::optional<Step> step_of_live_at(Source& source, const Condition& live_at,
                                    const query::HeapSelection& heaps) {
    const store::Trace& trace = source.trace();
    long double seconds = 0;
    if (const std::string* time = std::get_if<std::string>(&live_at.operand)) {
        const std::string word = absl::AsciiStrToLower(*time);
        if (source.process() == 0 || word == "peak" || word == "end")
            return query::resolve_time(trace, *time, heaps).step;
        seconds = seconds_of_time(source.all().first(), *time);
    } else {
        seconds = std::get<long double>(live_at.operand);
    }
    // A time that a query printed must name its own tick, though it was rounded.
    const long double ticks = source.ticks(seconds) + 1e-3L;
    if (ticks < 0 || (source.process() != 0 && trace.ending() && saturated(ticks) > trace.duration()))
        return std::nullopt;
    return query::at_time(trace, saturated(ticks)).step;
}

std::optional<query::StayFilter> filter_of_stays(Source& source, const Conditions& conditions,
                                                 const std::string& heap) {
    const std::optional<query::HeapSelection> heaps = query::find_heaps(source.trace(), heap);
    if (!heaps) return std::nullopt;
    const Span begun = conditions.rows_between(source, "begin_seconds");
    query::StayFilter filter{{*heaps, begun.begin, begun.end, conditions.addresses()}};
    filter.needs_begin_time = conditions.uses_any({"begin_seconds", "lifetime_seconds"});
    filter.needs_end =
        conditions.uses_any({"end_seconds", "lifetime_seconds", "end_cause", "end_thread", "end_stack_id"});

    if (const Bounds end = conditions.bounds("end_seconds"); end.is_null) {
        filter.keep_live_after(query::end_of(source.trace()).step);
        filter.needs_end = false;
    } else if (end.is_not_null) {
        const Span ended = conditions.rows_between(source, "end_seconds");
        filter.ended_since = ended.begin;
        filter.ended_until = ended.end;
    }
    for (const Condition& condition : conditions.all()) {
        if (condition.column->index != Index::kArgument) continue;
        const std::optional<Step> step = step_of_live_at(source, condition, *heaps);
        if (!step) return std::nullopt;
        filter.keep_live_after(*step);
    }
    return filter;
}

Batches<Stay> stays_of(Source& source, const Conditions& conditions, const std::string& heap) {
    std::optional<query::StayFilter> filter = filter_of_stays(source, conditions, heap);
    if (!filter) return [] { return std::span<const Stay>(); };
    auto scan = std::make_shared<query::StayScan>(source.trace(), std::move(*filter),
                                                  source.all().options().progress);
    return [scan] { return scan->next_batch(); };
}

std::vector<Field<Stay>> block_fields() {
    return {
        {{"address", kAddress, "Of its first byte", Index::kRange},
         [](Source&, const Stay& stay) { return integer(stay.block.address); }},
        {{"end_address", kAddress, "Just after its last byte", Index::kRange},
         [](Source&, const Stay& stay) { return integer(stay.block.end()); }},
        {{"size", kInteger, "The bytes that were asked for"},
         [](Source&, const Stay& stay) { return integer(stay.block.size); }},
        {{"heap", kText, "The allocator, such as malloc", Index::kName},
         [](Source& source, const Stay& stay) {
             return Value(source.catalog().name_of(site_of(source, stay).heap));
         }},
        {{"thread_name", kText, "Of the thread that allocated it"},
         [](Source& source, const Stay& stay) { return source.text(site_of(source, stay).thread_name); }},
        {{"function", kText, "The site: the function that asked for it, as in tree --by function"},
         [](Source& source, const Stay& stay) { return source.text(location_of(source, stay).function); }},
        {{"file", kText, "Of the site"},
         [](Source& source, const Stay& stay) { return source.text(location_of(source, stay).file); }},
        {{"line", kInteger, "Of the site"},
         [](Source& source, const Stay& stay) { return integer_or_null(location_of(source, stay).line); }},
        {{"stack_id", kInteger, "The stack that allocated it, for stack_has, stacks and frames"},
         [](Source& source, const Stay& stay) { return source.id(site_of(source, stay).stack); }},
        {{"begin_seconds", kSeconds, "When it was allocated, or moved to this address", Index::kRange},
         [](Source& source, const Stay& stay) { return Value(source.seconds(stay.begin_time)); }},
        {{"end_seconds", kSeconds, "When it ended; null if it never does", Index::kRange},
         [](Source& source, const Stay& stay) {
             return has_ended(stay) ? Value(source.seconds(stay.end_time)) : Value();
         }},
        {{"lifetime_seconds", kSeconds, "From its beginning to its end, or else to the end of the trace"},
         [](Source& source, const Stay& stay) {
             const Ticks end = has_ended(stay) ? stay.end_time : source.trace().current_until();
             return Value(source.trace().seconds(end - stay.begin_time));
         }},
        {{"end_cause", kText, "The kind of event that ended it: free, reallocate, heap-reset and so on"},
         [](Source& source, const Stay& stay) {
             if (!has_ended(stay)) return Value();
             return Value(stay.end_kind == RowKind::kFree ? "free" : source.event_names().at(stay.ended));
         }},
        {{"end_thread", kInteger, "The id of the thread that ended it"},
         [](Source&, const Stay& stay) { return integer_or_null(index_of(stay.end_thread)); }},
        {{"end_stack_id", kInteger, "The stack that ended it, if recorded with --free-stacks"},
         [](Source& source, const Stay& stay) { return source.id(stay.end_stack); }},
        {{"class", kText, "Of a managed object, or the kind of a mapping"},
         [](Source& source, const Stay& stay) { return source.text(site_of(source, stay).class_name); }},
        {{"scope_id", kInteger, "The scopes that it was allocated in, for the table scopes"},
         [](Source& source, const Stay& stay) { return source.id(site_of(source, stay).scope); }},
        {{"moved", kInteger,
          "1 if it continues another row, after a garbage collector's move or a partial unmap"},
         [](Source&, const Stay& stay) { return integer(stay.block.birth != stay.block.placed ? 1 : 0); }},
        {{"bytes", kInteger, "What it adds to a sum of bytes: its size, or in a sampled trace an estimate"},
         [](Source&, const Stay& stay) { return integer(stay.block.bytes()); }},
        {{"weight", kInteger, "What it adds to a count of blocks: 1, or in a sampled trace an estimate"},
         [](Source&, const Stay& stay) { return integer(stay.block.count()); }},
        {{"live_at", "", "Hidden. live_at = 'peak' keeps the blocks that are live at a time",
          Index::kArgument},
         [](Source&, const Stay&) -> Value {
             throw Error(
                 "live_at has no value; it only selects blocks, as in WHERE live_at = 'peak' AND ...");
         }},
    };
}

uint64_t key_of_stay(const Stay& stay) { return stay.block.placed; }

}  // namespace

Table blocks_table() {
    return make_table<Stay>({.name = "blocks",
                             .help = "Every block of every heap. A reallocation ends one and begins another",
                             .is_large = true,
                             .open =
                                 [](Source& source, const Conditions& conditions) {
                                     return stays_of(source, conditions,
                                                     conditions.text("heap").value_or(""));
                                 },
                             .key = key_of_stay,
                             .fields = block_fields()});
}

Table mappings_table() {
    return make_table<Stay>(
        {.name = "mappings",
         .help = "The address space: the heap mmap, which would swamp any sum of blocks",
         .is_large = true,
         .open = [](Source& source,
                    const Conditions& conditions) { return stays_of(source, conditions, "mmap"); },
         .key = key_of_stay,
         .fields = block_fields()});
}

}  // namespace memreel::sql
