#include "cli/args/metrics.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json.hpp"
#include "cli/text/format.hpp"
#include "cli/text/wording.hpp"
#include "names/short_name.hpp"
#include "query/tree/diff.hpp"

namespace memreel::cli {
namespace {

struct DiffArguments {
    TraceArgument before, after;
    std::optional<std::string> at;
    std::string heap;
    std::string metric = "bytes";
    query::FrameRules frames;
    uint64_t top = 20;
    bool json = false;
};

struct Side {
    query::FunctionTotals totals;
    std::string moment;
    bool complete = false;
};

Side measure(const store::Trace& trace, const DiffArguments& options, const Metric& metric) {
    const std::optional<query::HeapSelection> heaps = query::find_heaps(trace, options.heap);
    Side side{.moment = "which has no such heap", .complete = trace.complete()};
    if (!heaps) return side;
    const std::string time = options.at.value_or(metric.is_live ? "peak" : "end");
    try {
        const query::Moment at = query::resolve_time(trace, time, *heaps);
        side.moment = "at " + describe_moment(trace, time, at);
        side.totals.add(trace, query::selected_totals(trace, *heaps, at.step), metric.figure, options.frames);
    } catch (const Error& error) {
        throw Error("in {}: {}", trace.path(), error.what());
    }
    return side;
}

void print_as_json(const Side& before, const Side& after, std::span<const query::FunctionChange> changes,
                   const Metric& metric) {
    const std::string unit = metric.is_bytes ? "bytes" : "count";
    Json functions = Json::array();
    for (const query::FunctionChange& change : changes) {
        functions.push_back({{"name", change.name},
                             {"old_" + unit, change.before},
                             {"new_" + unit, change.after},
                             {"file", change.file},
                             {"line", change.line}});
    }
    print_json({{"delta_" + unit, static_cast<int64_t>(after.totals.total - before.totals.total)},
                {"old_" + unit, before.totals.total},
                {"new_" + unit, after.totals.total},
                {"complete", before.complete && after.complete},
                {"functions", std::move(functions)}});
}

void print_changes(std::string_view title, Style style, std::span<const query::FunctionChange> changes,
                   const Metric& metric, size_t top) {
    if (changes.empty()) return;
    print("\n{}\n", styled(Style::kBold, fmt::format("{:>11} {:>10} {:>10}  function", title, "old", "new")));
    constexpr size_t kFiguresWidth = 35;
    const size_t width = std::max<size_t>(terminal_width(), 2 * kFiguresWidth) - kFiguresWidth;
    for (const query::FunctionChange& change : changes.first(std::min(top, changes.size()))) {
        const std::string place = fit_end(describe_line(change.file, change.line), width / 3);
        print("{} {:>10} {:>10}  {}{}\n",
              styled(style, fmt::format("{:>11}", metric.format_change(change.before, change.after))),
              metric.format(change.before), metric.format(change.after),
              fit(printable(names::short_name(change.name)), width - width_of(place) - 1),
              place.empty() ? "" : " " + styled(Style::kCyan, place));
    }
    if (changes.size() > top) print("and {} more; --top N lists them\n", format_count(changes.size() - top));
}

int run(DiffArguments options) {
    options.before.log_reads = options.after.log_reads;
    const Metric& metric = metric_named(options.metric);
    const OpenedTrace old_trace(options.before);
    const OpenedTrace new_trace(options.after);
    // A heap that neither has is a mistake, which this explains.
    if (!query::find_heaps(old_trace, options.heap))
        std::ignore = query::HeapSelection(new_trace, options.heap);
    const Side before = measure(old_trace, options, metric);
    const Side after = measure(new_trace, options, metric);
    std::vector<query::FunctionChange> changes = query::diff_functions(before.totals, after.totals);
    if (options.json) {
        print_as_json(before, after, changes, metric);
        return kExitSuccess;
    }

    print("Old {:>10}  {}, {}\n", metric.format(before.totals.total), printable(old_trace.path()),
          before.moment);
    print("New {:>10}  {}, {}\n", metric.format(after.totals.total), printable(new_trace.path()),
          after.moment);
    if (changes.empty()) {
        print("No function changed.\n");
        return kExitSuccess;
    }
    print("{}\n",
          styled(Style::kBold, fmt::format("{:>14}  in all, over {}",
                                           metric.format_change(before.totals.total, after.totals.total),
                                           counted(changes.size(), "function"))));
    const auto first_shrunk = std::ranges::partition_point(changes, &query::FunctionChange::grew);
    std::reverse(first_shrunk, changes.end());
    print_changes("grew", Style::kRed, {changes.begin(), first_shrunk}, metric, options.top);
    print_changes("shrank", Style::kCyan, {first_shrunk, changes.end()}, metric, options.top);
    return kExitSuccess;
}

}  // namespace

Command diff_command() {
    auto options = std::make_shared<DiffArguments>();
    return {
        .name = "diff",
        .summary = "Show which functions grew and shrank between two traces",
        .examples = {"memreel diff main.reel branch.reel",
                     "memreel diff main.reel branch.reel --at mark:loaded --heap malloc"},
        .parameters =
            {
                positional("OLD", "The trace to compare with", options->before.path),
                positional("NEW", "The trace in question", options->after.path),
                option("--at", "T", fmt::format("The instant in each, by default its peak: {}", kTimeForms),
                       options->at),
                heap_option(options->heap),
                metric_option("What to compare; for allocations --at is the end by default", options->metric),
                wrapper_option(options->frames.wrappers),
                option("--top", "N", "List this many that grew, and that shrank", options->top),
                json_flag(options->json),
                options->after.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
