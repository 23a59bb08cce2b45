#include <algorithm>

#include "cli/args/block_arguments.hpp"
#include "cli/args/metrics.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"
#include "export/formats.hpp"
#include "export/tables.hpp"
#include "server/saved_page.hpp"

namespace memreel::cli {
namespace {

// The one format that is a folder, not a file.
constexpr std::string_view kTablesFormat = "tables";
// This one is made by the viewer.
constexpr std::string_view kHtmlFormat = "html";
constexpr uint64_t kMaxTablePoints = 10'000;

struct ExportArguments {
    TraceArgument trace;
    std::string format;
    std::optional<std::string> at, since, until;
    std::vector<std::string> focus;
    query::BlockCriteria criteria;
    std::string heap;
    std::string metric = "bytes";
    std::string output;
    exports::TableOptions tables;
    std::vector<std::string> source_roots;
};

std::vector<std::string> format_names() {
    std::vector<std::string> names{std::string(kHtmlFormat)};
    for (const exports::ExportFormat& format : exports::export_formats()) names.emplace_back(format.name);
    names.emplace_back(kTablesFormat);
    return names;
}

query::BlockSelection selection_of(const store::Trace& trace, const query::HeapSelection& heaps,
                                   const ExportArguments& options, const query::Progress& progress) {
    return {trace,
            query::allocated_between(trace, heaps, options.since, options.until),
            options.criteria,
            options.focus,
            std::nullopt,
            progress};
}

// A format's own default would often show nothing of a range of time, or only a part of what it allocated.
query::Moment instant_of(const store::Trace& trace, const exports::ExportFormat& format,
                         const query::BlockFilter& range, const ExportArguments& options) {
    const query::Moment at =
        query::resolve_time(trace, options.at.value_or(std::string(format.default_time)), range.heaps);
    if (options.at || (!options.since && !options.until)) return at;
    return at.step > range.since && metric_named(options.metric).is_live ? at
                                                                         : query::at_step(trace, range.until);
}

void export_tables(const ExportArguments& options) {
    exports::TableOptions tables = options.tables;
    tables.folder = options.output;
    tables.has_at = options.at.has_value();
    if (tables.folder.empty()) throw Error("tables go into a folder; name it with -o");
    if (tables.points > kMaxTablePoints) throw Error("--points must be at most {}", kMaxTablePoints);
    const OpenedTrace trace(options.trace);
    const query::HeapSelection heaps(trace, options.heap);
    ProgressBar bar("Exporting");
    const query::BlockSelection selection = selection_of(trace, heaps, options, std::ref(bar));
    exports::write_tables({.trace = trace,
                           .heaps = heaps,
                           .at = query::resolve_time(trace, options.at.value_or("peak"), heaps),
                           .progress = std::ref(bar),
                           .selection = selection},
                          tables);
}

void refuse_filters(const ExportArguments& options) {
    if (describe_filters(options.criteria, options.focus, options.since, options.until).empty()) return;
    throw Error(
        "{} cannot be limited to some blocks: leave out --since, --until, --focus and the other filters",
        options.format);
}

void export_page(const ExportArguments& options) {
    refuse_filters(options);
    const OpenedTrace trace(options.trace);
    refuse_to_overwrite(trace.path(), options.output);
    OutputFile out(options.output);
    if (out.is_terminal()) throw Error("html is for a browser; name a file with -o");
    ProgressBar bar("Exporting");
    out.write(server::saved_page(
        {.path = trace.path(), .at = options.at, .heap = options.heap, .source_roots = options.source_roots},
        std::ref(bar)));
    out.commit();
}

void export_file(const ExportArguments& options) {
    const exports::ExportFormat& format =
        *std::ranges::find(exports::export_formats(), options.format, &exports::ExportFormat::name);
    if (format.is_whole_trace && (options.at || !options.heap.empty()))
        throw Error("{} holds the whole trace: leave out --at and --heap", format.name);
    if (!format.takes_filters) refuse_filters(options);
    const OpenedTrace trace(options.trace);
    const query::HeapSelection heaps(trace, options.heap);
    ProgressBar bar("Exporting");
    const query::BlockSelection selection = selection_of(trace, heaps, options, std::ref(bar));
    const query::Moment at = instant_of(trace, format, selection.filter(), options);

    refuse_to_overwrite(trace.path(), options.output);
    OutputFile out(options.output);
    if (format.is_binary && out.is_terminal()) throw Error("{} is binary; name a file with -o", format.name);
    format.write({trace, heaps, at, metric_named(options.metric).figure, std::ref(bar), selection}, out);
    out.commit();
}

int run(const ExportArguments& options) {
    if (options.format != kTablesFormat && options.tables != exports::TableOptions())
        throw Error("--host, --build, --points and --blocks are for --format tables only");
    if (options.format != kHtmlFormat && !options.source_roots.empty())
        throw Error("--source-root is for --format html only");
    if (options.format == kTablesFormat) {
        export_tables(options);
    } else {
        options.format == kHtmlFormat ? export_page(options) : export_file(options);
    }
    return kExitSuccess;
}

}  // namespace

Command export_command() {
    auto options = std::make_shared<ExportArguments>();
    return {
        .name = "export",
        .summary = "Write a page to send, a flame graph, or another tool's format",
        .examples = {"memreel export app.reel --format html -o app.html",
                     "memreel export app.reel --format svg -o peak.svg",
                     "memreel export app.reel --format pprof --at end -o app.pb.gz",
                     "memreel export app.reel --format tables --host web-1 --build v2 -o fleet"},
        .parameters = with_block_filters(
            {
                options->trace.file(),
                required(one_of(format_names(), option("--format", "FORMAT", "The format", options->format))),
                option("--at", "T",
                       fmt::format("The instant, for most formats the peak by default: {}", kTimeForms),
                       options->at),
                since_option(options->since),
                until_option(options->until),
                focus_option(options->focus),
                heap_option(options->heap),
                metric_option("What svg, folded and speedscope count, live at T or up to it",
                              options->metric),
                option("-o,--output", "OUT",
                       "Write to this file instead of standard output; for tables, into this folder",
                       options->output),
                option("--source-root", "FOLDER",
                       "For html: include the source lines that allocate, from here", options->source_roots),
                option("--host", "NAME", "For tables: where the trace was recorded", options->tables.host),
                option("--build", "NAME", "For tables: the program's version, by default its build id",
                       options->tables.build),
                option("--points", "N", "For tables: how many evenly spaced instants get totals",
                       options->tables.points),
                flag("--blocks", "For tables: add a row for every block", options->tables.blocks),
                options->trace.logread(),
            },
            options->criteria),
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
