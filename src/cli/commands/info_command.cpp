#include <absl/strings/str_join.h>
#include <fmt/chrono.h>

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "query/graph/snapshot_choice.hpp"
#include "query/summary/overview.hpp"

namespace memreel::cli {
namespace {

// How many marks, snapshots, heaps and caveats the text names.
constexpr size_t kListedItems = 20;
constexpr size_t kMaxHeapNameWidth = 60;

struct InfoArguments {
    TraceArgument trace;
    bool json = false;
};

void print_as_json(const store::Trace& trace, const query::Overview& overview) {
    const Process& process = trace.process();
    Json marks = Json::array();
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) {
        marks.push(Json::object({{"name", mark.text}, {"seconds", trace.seconds(mark.time)}}));
    });
    const auto snapshot_json = [&](const SnapshotSummary& snapshot) {
        return Json::object({{"seconds", trace.seconds(snapshot.time)},
                             {"trigger", name_of(snapshot.trigger)},
                             {"name", snapshot.name},
                             {"bytes", snapshot.bytes},
                             {"count", snapshot.blocks},
                             {"pause_seconds", trace.seconds(snapshot.pause)}});
    };
    Json properties = Json::object();
    for (const auto& [name, value] : process.properties) properties.add(name, value);
    const Json answer = Json::object({
        {"format_version", trace.format_version()},
        {"command", absl::StrJoin(process.command, " ")},
        {"arguments", process.command},
        {"executable", process.executable},
        {"platform", process.platform},
        {"processor", process.processor},
        {"page_size", process.page_size},
        {"pid", process.pid},
        {"parent_pid", process.parent_pid},
        {"complete", trace.complete()},
        {"ending", query::describe_ending(trace)},
        {"seconds", trace.seconds(trace.duration())},
        {"first_seconds", trace.seconds(trace.first_time())},
        {"events", trace.events()},
        {"allocations", overview.allocations},
        {"peak_bytes", overview.peak_bytes},
        {"peak_seconds", trace.seconds(overview.peak.time)},
        {"end_bytes", overview.end_bytes},
        {"anomalies", query::anomalies_of(trace)},
        {"failed_allocations", query::failed_allocations_of(trace)},
        {"heaps", query::heap_names(trace)},
        {"marks", marks},
        {"snapshots", Json::array(store::list_snapshots(trace).taken, snapshot_json)},
        {"trace_bytes", query::stored_bytes(trace)},
        {"properties", properties},
        {"caveats", trace.caveats()},
        {"sample_bytes", process.sample_gap},
    });
    print_json(dated_if_live(trace, answer));
}

void print_field(std::string_view label, std::string_view value) {
    if (!value.empty()) print("{} {}\n", styled(Style::kBold, pad(printable(label), 12)), printable(value));
}

void print_rest(size_t all) {
    if (all > kListedItems)
        print_field("", fmt::format("and {} more; --json lists all", format_count(all - kListedItems)));
}

void print_origin(const store::Trace& trace) {
    const Process& process = trace.process();
    print_field("Command", shell_words(process.command));
    print_field("Executable", process.executable);
    print_field("Platform", process.platform);
    if (!process.processor.empty()) {
        print_field("Processor",
                    fmt::format("{}, with pages of {} KiB", process.processor, process.page_size >> 10));
    }
    if (process.pid != 0)
        print_field("Process", fmt::format("{}, child of {}", process.pid, process.parent_pid));
    print_field(process.start == StartKind::kFork ? "Forked from" : "Started by", process.parent_trace);
    for (const auto& [name, value] : process.properties) print_field(name, value);
    if (const auto start = static_cast<time_t>(process.start_unix_microseconds / 1'000'000); start != 0) {
        print_field("Started", fmt::format("{:%F %T} UTC", fmt::gmtime(start)));
    }
    print_field("Duration", format_seconds(trace.seconds(trace.duration())));
    if (trace.dropped()) {
        print_field("Kept", fmt::format("from {} on, with the last {}",
                                        format_seconds(trace.seconds(trace.first_time())),
                                        counted(trace.events() - query::start_of(trace).events, "event")));
    }
    print_field("Ending", query::describe_ending(trace));
}

void print_marks(const store::Trace& trace) {
    const uint64_t marks = trace.count_notes({NoteKind::kMark});
    uint64_t seen = 0;
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) {
        if (++seen > kListedItems) return;
        print_field(seen == 1 ? "Marks" : "",
                    fmt::format("{:>10}  {}", format_seconds(trace.seconds(mark.time)), mark.text));
    });
    print_rest(marks);
}

void print_snapshots(const store::Trace& trace) {
    const store::SnapshotList list = store::list_snapshots(trace);
    if (list.taken.empty()) return print_field("Snapshots", "none: " + query::why_no_snapshot(trace, list));
    for (size_t index = 0; index < std::min<size_t>(list.taken.size(), kListedItems); ++index) {
        const SnapshotSummary& snapshot = list.taken[index];
        print_field(index == 0 ? "Snapshots" : "",
                    fmt::format("{:>10}  {}, of {}", format_seconds(trace.seconds(snapshot.time)),
                                query::describe_trigger(snapshot), format_bytes(snapshot.bytes)));
    }
    print_rest(list.taken.size());
}

void print_as_text(const store::Trace& trace, const query::Overview& overview) {
    print_origin(trace);
    print_field("Events", format_count(trace.events()));
    print_field("Allocations", format_count(overview.allocations));
    print_field("Peak", fmt::format("{} at {}", format_bytes(overview.peak_bytes),
                                    format_seconds(trace.seconds(overview.peak.time))));
    print_field("At the end", format_bytes(overview.end_bytes));
    print_field("Anomalies", format_count(query::anomalies_of(trace)));
    if (const uint64_t failed = query::failed_allocations_of(trace); failed != 0)
        print_field("Failed", counted(failed, "allocation") + "; `memreel report` says where");
    const std::vector<std::string> heaps = query::heap_names(trace);
    std::vector<std::string> listed;
    for (const std::string& heap : std::span(heaps).first(std::min(heaps.size(), kListedItems)))
        listed.push_back(fit(printable(heap), kMaxHeapNameWidth));
    print_field("Heaps", absl::StrJoin(listed, ", "));
    print_rest(heaps.size());
    if (heaps.size() > 1 && trace.catalog().may_nest_heaps())
        print_field("", "(totals sum them: a heap that is carved from another counts in both)");
    print_marks(trace);
    print_snapshots(trace);
    print_field("Trace", fmt::format("{}, format {}, {}", format_bytes(query::stored_bytes(trace)),
                                     trace.format_version(), trace.complete() ? "complete" : "incomplete"));
    const std::span caveats = trace.caveats();
    for (const std::string& caveat : caveats.first(std::min(caveats.size(), kListedItems)))
        print_field("Not seen", caveat);
    print_rest(caveats.size());
}

int run(const InfoArguments& options) {
    const OpenedTrace trace(options.trace);
    options.json ? print_as_json(trace, query::overview_of(trace))
                 : print_as_text(trace, query::overview_of(trace));
    return kExitSuccess;
}

}  // namespace

Command info_command() {
    auto options = std::make_shared<InfoArguments>();
    return {
        .name = "info",
        .summary = "Say what a trace is of, and how much it holds",
        .examples = {"memreel info app.reel"},
        .parameters = {options->trace.file(), json_flag(options->json), options->trace.logread()},
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
