#include "cli/args/metrics.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "names/short_name.hpp"
#include "query/summary/coverage.hpp"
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

void print_as_json(const query::Diff& diff, const Metric& metric, bool complete) {
    const std::string unit = metric.is_bytes ? "bytes" : "count";
    Json functions = Json::array();
    for (const query::FunctionChange& change : diff.changes) {
        functions.push(Json::object({{"name", change.name},
                                     {"old_" + unit, change.before},
                                     {"new_" + unit, change.after},
                                     {"file", change.file},
                                     {"line", change.line}}));
    }
    print_json(Json::object({{"delta_" + unit, static_cast<int64_t>(diff.after.total - diff.before.total)},
                             {"old_" + unit, diff.before.total},
                             {"new_" + unit, diff.after.total},
                             {"complete", complete},
                             {"functions", functions}}));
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
    for (const store::Trace* trace : {&old_trace, &new_trace}) {
        if (query::has_children(*trace))
            warn(fmt::format(
                "{} started other processes, which are not compared; `memreel processes` lists their traces",
                trace->path()));
    }
    const query::DiffQuestion question{options.heap, options.at.value_or(metric.is_live ? "peak" : "end"),
                                       metric.figure, options.frames};
    query::Diff diff = query::diff_traces(old_trace, new_trace, question);
    if (options.json) {
        print_as_json(diff, metric, old_trace.complete() && new_trace.complete());
        return kExitSuccess;
    }

    const auto print_side = [&](std::string_view age, const store::Trace& trace,
                                const query::Diff::Side& side) {
        print("{} {:>10}  {}, {}\n", age, metric.format(side.total), printable(trace.path()),
              side.at ? "at " + describe_moment(trace, question.at, *side.at) : "which has no such heap");
    };
    print_side("Old", old_trace, diff.before);
    print_side("New", new_trace, diff.after);
    std::vector<query::FunctionChange>& changes = diff.changes;
    if (changes.empty()) {
        print("No function changed.\n");
        return kExitSuccess;
    }
    print("{}\n", styled(Style::kBold, fmt::format("{:>14}  in all, over {}",
                                                   metric.format_change(diff.before.total, diff.after.total),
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
