#include <absl/strings/str_join.h>

#include "cli/args/metrics.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "names/short_name.hpp"
#include "query/diff/diff.hpp"
#include "query/processes/comparable_heap.hpp"
#include "query/processes/process_diff.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::cli {
namespace {

constexpr uint64_t kDefaultDiffTop = 20;

struct DiffArguments {
    TraceArgument before, after;
    std::optional<std::string> at;
    std::string heap;
    std::string metric = "bytes";
    query::FrameRules frames;
    uint64_t top = kDefaultDiffTop;
    bool children = false;
    bool json = false;
};

// Adds `old_bytes` and `new_bytes`, or the two counts.
Json with_figures(Json object, const Metric& metric, uint64_t before, uint64_t after) {
    const std::string unit = metric.is_bytes ? "bytes" : "count";
    return object.add({{"old_" + unit, before}, {"new_" + unit, after}});
}

Json functions_json(std::span<const query::FunctionChange> changes, const Metric& metric) {
    const auto line_json = [&](const query::LineChange& line) {
        return with_figures(Json::object({{"file", line.file}, {"line", line.line}}), metric, line.before,
                            line.after);
    };
    return Json::array(changes, [&](const query::FunctionChange& change) {
        return with_figures(Json::object({{"name", change.name}}), metric, change.before, change.after)
            .add({{"file", change.file},
                  {"line", change.line},
                  {"lines", Json::array(change.lines, line_json)}});
    });
}

Json diff_json(const query::Diff& diff, const Metric& metric, bool complete, bool children_ignored) {
    const Json delta = Json::object({{metric.is_bytes ? "delta_bytes" : "delta_count",
                                      static_cast<int64_t>(diff.after.total - diff.before.total)}});
    return with_figures(delta, metric, diff.before.total, diff.after.total)
        .add({{"complete", complete},
              {"children_ignored", children_ignored},
              {"functions", functions_json(diff.changes, metric)}});
}

std::string diff_figures(const Metric& metric, const auto& change) {
    return fmt::format("{} {:>10} {:>10}  ",
                       styled(change.grew() ? Style::kRed : Style::kCyan,
                              fmt::format("{:>11}", metric.format_change(change.before, change.after))),
                       metric.format(change.before), metric.format(change.after));
}

// A function whose lines changed has a row for each below its own, so that no line is blamed for another.
void print_functions(std::span<const query::FunctionChange> changes, const Metric& metric, size_t top,
                     size_t indent) {
    constexpr size_t kFiguresWidth = 35;
    constexpr size_t kLinesOfFunction = 4;
    const size_t width = std::max<size_t>(terminal_width(), 2 * kFiguresWidth) - kFiguresWidth - indent;
    for (const query::FunctionChange& change : changes.first(std::min(top, changes.size()))) {
        const std::span<const query::LineChange> lines = change.lines;
        const std::string place =
            lines.size() > 1 ? "" : fit_end(describe_line(change.file, change.line), width / 3);
        print("{}{:{}}{}{}\n", diff_figures(metric, change), "", indent,
              fit(printable(names::short_name(change.name)), width - width_of(place) - 1),
              place.empty() ? "" : " " + styled(Style::kCyan, place));
        if (lines.size() == 1) continue;
        for (const query::LineChange& line : lines.first(std::min(lines.size(), kLinesOfFunction)))
            print("{}{:{}}{}\n", diff_figures(metric, line), "", indent + 2,
                  styled(Style::kCyan, fit_end(describe_line(line.file, line.line), width - 2)));
    }
    if (changes.size() > top)
        print("{:{}}and {} more; --top N lists them\n", "", indent == 0 ? 0 : kFiguresWidth + indent,
              format_count(changes.size() - top));
}

void print_changes(std::string_view title, std::span<const query::FunctionChange> changes,
                   const Metric& metric, size_t top) {
    if (changes.empty()) return;
    print("\n{}\n", styled(Style::kBold, fmt::format("{:>11} {:>10} {:>10}  function", title, "old", "new")));
    print_functions(changes, metric, top, 0);
}

void print_sum(const query::Diff& diff, const Metric& metric, const std::string& over) {
    print("{}\n",
          styled(Style::kBold, fmt::format("{:>14}  in all, over {}",
                                           metric.format_change(diff.before.total, diff.after.total), over)));
}

void diff_with_children(const store::Trace& old_trace, const store::Trace& new_trace,
                        const query::DiffQuestion& question, const DiffArguments& options) {
    constexpr size_t kFunctionsOfProcess = 5;
    const Metric& metric = metric_named(options.metric);
    query::TreeDiff diff = with_progress("Reading traces", [&](const query::Progress& progress) {
        return query::diff_process_trees(old_trace, new_trace, question, progress);
    });
    for (const std::string& gap : diff.gaps) warn(gap);
    if (options.json) {
        const auto process_json = [&](const query::ProcessChange& process) {
            const Json names = Json::object({{"command", absl::StrJoin(process.label.command, " ")},
                                             {"trace", process.label.trace},
                                             {"count", process.count}});
            return with_figures(names, metric, process.before, process.after)
                .add("functions", functions_json(process.functions, metric));
        };
        return print_json(
            diff_json(diff, metric, old_trace.complete() && new_trace.complete() && diff.gaps.empty(), false)
                .add({{"heap", question.heap}, {"processes", Json::array(diff.processes, process_json)}}));
    }

    const auto print_side = [&](std::string_view age, const store::Trace& trace, uint64_t total,
                                size_t traces) {
        print("{} {:>10}  {}: the sum of {}, each at its own {}\n", age, metric.format(total),
              printable(trace.path()), counted(traces, "trace"), printable(question.at));
    };
    print_side("Old", old_trace, diff.before.total, diff.traces_before);
    print_side("New", new_trace, diff.after.total, diff.traces_after);
    std::vector<query::ProcessChange>& processes = diff.processes;
    if (processes.empty()) return print("No function changed.\n");
    print_sum(diff, metric, counted(processes.size(), "command"));
    print("\n{}\n", styled(Style::kBold, fmt::format("{:>11} {:>10} {:>10}  process and function", "change",
                                                     "old", "new")));
    std::ranges::stable_sort(processes, std::greater(), &query::ProcessChange::distance);
    for (query::ProcessChange& process :
         std::span(processes).first(std::min<size_t>(options.top, processes.size()))) {
        print("{}{}{}\n", diff_figures(metric, process),
              process.count == 1 ? "" : format_count(process.count) + " × ",
              styled(Style::kBold, describe_process(process.label)));
        std::ranges::stable_sort(process.functions, std::greater(), &query::FunctionChange::distance);
        print_functions(
            process.functions, metric,
            options.top > kDefaultDiffTop ? options.top : std::min<size_t>(options.top, kFunctionsOfProcess),
            2);
    }
    if (processes.size() > options.top)
        print("and {}; --top N lists them\n", counted(processes.size() - options.top, "more command"));
}

int run(DiffArguments options) {
    options.before.log_reads = options.after.log_reads;
    const Metric& metric = metric_named(options.metric);
    const OpenedTrace old_trace(options.before);
    const OpenedTrace new_trace(options.after);
    const query::ComparableHeap common =
        query::comparable_heap(old_trace, new_trace, options.heap, options.children);
    if (!common.reason.empty()) warn(common.reason + ": " + common.trace);
    const query::DiffQuestion question{common.heap, options.at.value_or(metric.is_live ? "peak" : "end"),
                                       metric.figure, options.frames};
    if (options.children) {
        diff_with_children(old_trace, new_trace, question, options);
        return kExitSuccess;
    }
    const bool ignores_children = query::has_children(old_trace) || query::has_children(new_trace);
    if (ignores_children)
        warn("other processes were started, which are not compared; --children compares them too");
    query::Diff diff = query::diff_traces(old_trace, new_trace, question);
    if (options.json) {
        print_json(diff_json(diff, metric, old_trace.complete() && new_trace.complete(), ignores_children)
                       .add("heap", question.heap));
        return kExitSuccess;
    }

    const auto print_side = [&](std::string_view age, const store::Trace& trace,
                                const query::Diff::Side& side) {
        print("{} {:>10}  {}{}, {}\n", age, metric.format(side.total), printable(trace.path()),
              query::has_children(trace) ? " without its children" : "",
              side.at ? "at " + describe_moment(trace, question.at, *side.at) : "which has no such heap");
    };
    print_side("Old", old_trace, diff.before);
    print_side("New", new_trace, diff.after);
    std::vector<query::FunctionChange>& changes = diff.changes;
    if (changes.empty()) {
        print("No function changed.\n");
        return kExitSuccess;
    }
    print_sum(diff, metric, counted(changes.size(), "function"));
    const auto first_shrunk = std::ranges::partition_point(changes, &query::FunctionChange::grew);
    std::reverse(first_shrunk, changes.end());
    print_changes("grew", {changes.begin(), first_shrunk}, metric, options.top);
    print_changes("shrank", {first_shrunk, changes.end()}, metric, options.top);
    return kExitSuccess;
}

}  // namespace

Command diff_command() {
    auto options = std::make_shared<DiffArguments>();
    return {
        .name = "diff",
        .summary = "Show which functions grew and shrank between two traces",
        .examples = {"memreel diff main.reel branch.reel",
                     "memreel diff main.reel branch.reel --at mark:loaded --heap malloc",
                     "memreel diff main/tests.reel branch/tests.reel --children"},
        .parameters =
            {
                positional("OLD", "The trace to compare with", options->before.path),
                positional("NEW", "The trace in question", options->after.path),
                option("--at", "T", fmt::format("The instant in each, by default its peak: {}", kTimeForms),
                       options->at),
                flag("--children", "Compare all that each started too, process by process",
                     options->children),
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
