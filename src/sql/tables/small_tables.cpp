// The tables that are read whole and kept: `marks`, `threads`, `processes`, `residency` and `snapshots`.

#include <absl/strings/str_join.h>

#include <algorithm>
#include <any>

#include "query/seek/rows.hpp"
#include "query/summary/ending.hpp"
#include "sql/conditions.hpp"
#include "sql/tables/tables.hpp"
#include "store/snapshots.hpp"

namespace memreel::sql {
namespace {

// A join scans its inner table again for each outer row, so the rows are read only once.
template <class Item, std::vector<Item> (*Read)(Source&)>
Batches<Item> kept_rows(Source& source, const Conditions& /*conditions*/) {
    std::any& kept = source.kept(typeid(Item));
    if (!kept.has_value()) kept = Read(source);
    return [rows = std::span<const Item>(std::any_cast<std::vector<Item>&>(kept))]() mutable {
        return std::exchange(rows, {});
    };
}

struct MarkRow {
    std::string name;
    query::Stamp stamp;
    uint64_t number = 0;
};

std::vector<MarkRow> read_marks(Source& source) {
    std::vector<MarkRow> marks;
    absl::flat_hash_map<std::string, uint64_t> counts;
    source.trace().for_each_note({NoteKind::kMark}, [&](const Note& note) {
        marks.push_back({note.text, {note.event + 1, note.time, note.thread}, ++counts[note.text]});
    });
    return marks;
}

struct ThreadRow {
    ThreadId id{};
    std::string name;
    Ticks begin = 0;
};

std::vector<ThreadRow> read_threads(Source& source) {
    std::vector<ThreadRow> threads;
    absl::flat_hash_map<ThreadId, size_t> positions;
    source.trace().for_each_note({NoteKind::kThreadStart, NoteKind::kThreadName}, [&](const Note& note) {
        const auto [position, added] = positions.try_emplace(note.thread, threads.size());
        if (added) threads.push_back({note.thread, "", note.time});
        threads[position->second].name = note.text;
    });
    if (!source.trace().dropped()) return threads;

    // Where a thread's start was dropped, its blocks still tell its name.
    const size_t announced = threads.size();
    const Catalog& catalog = source.catalog();
    query::for_each_row(source.trace(), 0, source.trace().steps(), [&](const Row& row, Step) {
        if (row.thread == ThreadId::kUnknown) return;
        const auto [position, added] = positions.try_emplace(row.thread, threads.size());
        if (added) threads.push_back({row.thread, "", row.time});
        if (position->second >= announced && is_allocation(row.kind))
            threads[position->second].name = catalog[catalog[row.block.site].thread_name];
    });
    return threads;
}

struct ProcessRow {
    size_t number = 0;
    const query::ProcessImage* image = nullptr;
};

// They are all listed with the first trace.
std::vector<ProcessRow> read_processes(Source& source) {
    std::vector<ProcessRow> processes;
    if (source.process() != 0) return processes;
    for (const query::ProcessImage& image : source.all().family().images)
        processes.push_back({processes.size(), &image});
    return processes;
}

Value seconds_in_recording(const Source& first, Ticks time) {
    return first.seconds(time - std::min(time, first.trace().process().start_ticks));
}

struct ResidencyRow {
    ResidentLevel level;
    const ResidencySummary* sample = nullptr;
};

std::vector<ResidencyRow> read_readings(Source& source) {
    const std::span<const store::ResidencyRef> samples = source.trace().residency();
    std::vector<ResidencyRow> readings;
    for (const ResidentLevel& level : source.trace().resident_levels()) {
        const auto same_time = std::ranges::equal_range(samples, level.time, {}, &store::ResidencyRef::time);
        const auto sample = std::ranges::find(same_time, level.bytes, &store::ResidencyRef::program_bytes);
        readings.push_back({level, sample == same_time.end() ? nullptr : &*sample});
    }
    return readings;
}

std::vector<store::SnapshotRef> read_snapshots(Source& source) {
    return store::list_snapshots(source.trace()).taken;
}

}  // namespace

Table marks_table() {
    return make_table<MarkRow>({
        .name = "marks",
        .help = "The instants that have a name",
        .open = kept_rows<MarkRow, read_marks>,
        .fields =
            {
                {{"name", kText, "As the program or memreel mark gave it"},
                 [](Source&, const MarkRow& mark) { return Value(mark.name); }},
                {{"number", kInteger, "Counts those of one name from 1, as in mark:NAME:3"},
                 [](Source&, const MarkRow& mark) { return integer(mark.number); }},
                {{"seconds", kSeconds, "When it was set"},
                 [](Source& source, const MarkRow& mark) { return Value(source.seconds(mark.stamp.time)); }},
                {{"event", kInteger, "Its row in events"},
                 [](Source&, const MarkRow& mark) { return integer(mark.stamp.event); }},
                {{"thread", kInteger, "The id of the thread that set it"},
                 [](Source&, const MarkRow& mark) { return integer_or_null(index_of(mark.stamp.thread)); }},
            },
    });
}

Table threads_table() {
    return make_table<ThreadRow>({
        .name = "threads",
        .help = "Each id of a thread that has an event",
        .open = kept_rows<ThreadRow, read_threads>,
        .fields =
            {
                {{"thread", kInteger, "The system's id"},
                 [](Source&, const ThreadRow& thread) { return integer(index_of(thread.id)); }},
                {{"name", kText, "The last that it had"},
                 [](Source&, const ThreadRow& thread) { return text_or_null(thread.name); }},
                {{"begin_seconds", kSeconds, "When it was first seen"},
                 [](Source& source, const ThreadRow& thread) { return Value(source.seconds(thread.begin)); }},
            },
    });
}

Table processes_table() {
    return make_table<ProcessRow>({
        .name = "processes",
        .help = "The trace and those of all that its process started. An exec begins a new one",
        .open = kept_rows<ProcessRow, read_processes>,
        .fields =
            {
                {{"process", kInteger, "As other tables have it; 0 is the trace that was named"},
                 [](Source&, const ProcessRow& row) { return integer(row.number); }},
                {{"parent", kInteger, "The process that it came from by fork or exec"},
                 [](Source&, const ProcessRow& row) {
                     return row.image->parent ? integer(*row.image->parent) : Value();
                 }},
                {{"pid", kInteger, "The system's id"},
                 [](Source&, const ProcessRow& row) { return integer_or_null(row.image->process.pid); }},
                {{"command", kText, "With its arguments"},
                 [](Source& source, const ProcessRow& row) {
                     return source.hold(absl::StrJoin(row.image->process.command, " "));
                 }},
                {{"trace", kText, "The path of its file"},
                 [](Source&, const ProcessRow& row) { return Value(row.image->path); }},
                {{"begin_seconds", kSeconds, "When it began"},
                 [](Source& source, const ProcessRow& row) {
                     return seconds_in_recording(source, row.image->process.start_ticks);
                 }},
                {{"end_seconds", kSeconds, "When its trace ends"},
                 [](Source& source, const ProcessRow& row) {
                     return seconds_in_recording(source, row.image->end_ticks);
                 }},
                {{"ending", kText, "Such as exited with status 0"},
                 [](Source& source, const ProcessRow& row) {
                     return source.hold(query::describe_ending(row.image->ending));
                 }},
                {{"complete", kInteger, "0 if its trace was cut short, lost events or is being recorded"},
                 [](Source&, const ProcessRow& row) { return integer(row.image->complete ? 1 : 0); }},
                {{"peak_bytes", kInteger, "Of its heaps"},
                 [](Source&, const ProcessRow& row) { return integer(row.image->peak_bytes); }},
                {{"peak_resident_bytes", kInteger, "Its highest RSS"},
                 [](Source&, const ProcessRow& row) {
                     return integer_or_null(row.image->peak_resident_bytes.value_or(0));
                 }},
            },
    });
}

Table residency_table() {
    return make_table<ResidencyRow>({
        .name = "residency",
        .help = "The readings of resident memory",
        .open = kept_rows<ResidencyRow, read_readings>,
        .fields =
            {
                {{"seconds", kSeconds, "When it was read"},
                 [](Source& source, const ResidencyRow& row) {
                     return Value(source.seconds(row.level.time));
                 }},
                {{"resident_bytes", kInteger, "RSS, less the recorder's share"},
                 [](Source&, const ResidencyRow& row) { return integer(row.level.bytes); }},
                {{"heap_bytes", kInteger,
                  "Live in the heaps; only for a full sample, which memreel rss can explain"},
                 [](Source&, const ResidencyRow& row) {
                     return row.sample != nullptr ? integer(row.sample->live_bytes) : Value();
                 }},
            },
    });
}

Table snapshots_table() {
    using store::SnapshotRef;
    return make_table<SnapshotRef>({
        .name = "snapshots",
        .help = "The snapshots, which leaks, holders and waste read",
        .open = kept_rows<SnapshotRef, read_snapshots>,
        .fields =
            {
                {{"seconds", kSeconds, "When it was taken"},
                 [](Source& source, const SnapshotRef& snapshot) {
                     return Value(source.seconds(snapshot.time));
                 }},
                {{"cause", kText, "exit, peak, mark, crash, every, request or detach"},
                 [](Source&, const SnapshotRef& snapshot) {
                     return text_or_null(name_of(snapshot.trigger));
                 }},
                {{"name", kText, "If it was given one"},
                 [](Source&, const SnapshotRef& snapshot) { return text_or_null(snapshot.name); }},
                {{"bytes", kInteger, "Of all its blocks"},
                 [](Source&, const SnapshotRef& snapshot) { return integer(snapshot.bytes); }},
                {{"blocks", kInteger, "How many it has"},
                 [](Source&, const SnapshotRef& snapshot) { return integer(snapshot.blocks); }},
                {{"pause_seconds", kSeconds, "How long the program was stopped"},
                 [](Source& source, const SnapshotRef& snapshot) {
                     return Value(source.trace().seconds(snapshot.pause));
                 }},
            },
    });
}

}  // namespace memreel::sql
