#include "base/size.hpp"
#include "cli/args/quantities.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/check/verdict.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/suppression_lines.hpp"

namespace memreel::cli {
namespace {

struct CheckArguments {
    TraceArgument trace;
    std::optional<std::string> max_peak, max_leaked, max_lost, max_rss, baseline, tolerance;
    std::optional<uint64_t> max_allocations;
    std::vector<std::string> suppressions;
    query::UsageQuestion usage;
    uint64_t top = 10;
    bool markdown = false;
    bool json = false;
};

query::Limits limits_of(const CheckArguments& options) {
    query::Limits limits{.allocations = options.max_allocations};
    if (options.max_peak) limits.peak = parse_size(*options.max_peak);
    if (options.max_leaked) limits.leaked = parse_size(*options.max_leaked);
    if (options.max_lost) limits.lost = parse_size(*options.max_lost);
    if (options.max_rss) limits.resident = parse_size(*options.max_rss);
    if (options.tolerance) limits.tolerance = parse_percent(*options.tolerance);
    if (options.tolerance && !options.baseline)
        throw Error("--tolerance is a share of a baseline: give --baseline too");
    if (!limits.peak && !limits.leaked && !limits.lost && !limits.allocations && !limits.resident &&
        !options.baseline)
        throw Error(
            "there is nothing to check: give --max-peak, --max-lost, --max-leaked, --max-allocations, "
            "--max-rss or --baseline");
    return limits;
}

int run(CheckArguments options) {
    const query::Limits limits = limits_of(options);
    if (options.json && options.markdown) throw Error("choose one of --json and --markdown");
    options.usage.suppressions = query::read_suppressions(options.suppressions);
    const store::Trace trace(options.trace.storage());
    std::optional<store::Trace> baseline;
    if (options.baseline)
        baseline.emplace(TraceArgument{*options.baseline, options.trace.log_reads}.storage());

    const query::Verdict verdict = with_progress("Reading traces", [&](const query::Progress& progress) {
        return query::check_budgets(trace, baseline ? &*baseline : nullptr, {options.usage, limits},
                                    progress);
    });
    if (options.json) {
        print_verdict_json(verdict);
    } else {
        write_stdout(options.markdown ? verdict_markdown(verdict, options.top)
                                      : verdict_text(verdict, options.top));
    }
    if (verdict.exceeded() > 0) return kExitFinding;
    if (verdict.passed()) return kExitSuccess;
    flush_stdout();
    warn("an incomplete recording cannot pass: the memory that is missing from it could exceed any budget");
    return kExitUnusable;
}

}  // namespace

Command check_command() {
    auto options = std::make_shared<CheckArguments>();
    return {
        .name = "check",
        .summary = "Fail if a program and its children exceed a memory budget",
        .examples =
            {"memreel check app.reel --max-peak 200M --max-leaked 0 --suppressions lsan.supp",
             "memreel check branch.reel --baseline main.reel --tolerance 5 --each-process --markdown"},
        .parameters =
            {
                options->trace.file(),
                option("--max-peak", "SIZE", "The most that all processes may hold at once",
                       options->max_peak),
                option("--max-lost", "SIZE", "The most that may be unreachable in the last snapshots",
                       options->max_lost),
                option("--max-leaked", "SIZE",
                       "The most that may be live at the end, less what libc and libstdc++ keep on purpose",
                       options->max_leaked),
                option("--max-allocations", "N", "The most allocations and reallocations",
                       options->max_allocations),
                option("--max-rss", "SIZE", "The most resident memory that any one process may have",
                       options->max_rss),
                option("--baseline", "FILE",
                       "The peak, the leaked bytes and the allocations may not exceed this trace's",
                       options->baseline),
                option("--tolerance", "PERCENT", "Or higher by more than this; 0 by default",
                       options->tolerance),
                suppressions_option(options->suppressions),
                flag("--each-process",
                     "Hold each process to every budget, and to the baseline's process with its command",
                     options->usage.each_process),
                flag("--no-children", "Leave out the processes and programs that it started",
                     options->usage.no_children),
                flag("--strict", "Do not pass if a child could not be recorded, such as a static one",
                     options->usage.strict),
                heap_option(options->usage.heap),
                wrapper_option(options->usage.frames.wrappers),
                option("--top", "N", "Name this many sites for a budget that is exceeded", options->top),
                flag("--markdown", "Print Markdown, for a pull-request comment", options->markdown),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
