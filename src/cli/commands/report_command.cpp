#include "cli/args/block_arguments.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/report/report.hpp"
#include "cli/text/suppression_lines.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {
namespace {

struct ReportArguments {
    TraceArgument trace;
    query::ReportQuestion report;
    std::optional<uint64_t> top;
    bool json = false;
};

int run(const ReportArguments& options) {
    // The report itself says if the trace is incomplete.
    const store::Trace trace(options.trace.storage());
    query::ReportQuestion question = options.report;
    const ReportLayout layout{
        terminal_width(), options.top,
        describe_filters(question.criteria, question.focus, question.since, question.until),
        filters_as_options(question.criteria, question.focus, question.since, question.until)};
    question.ranks_exception_pool = options.json;
    question.top = options.top.value_or(question.top);
    if (!options.json) {
        question.dated_heaps = question.top;
        question.chart_columns = chart_columns(trace, layout);
    }

    const query::Report report = with_progress("Replaying", [&](const query::Progress& progress) {
        return query::report_on(trace, question, progress);
    });
    options.json ? print_report_json(trace, report) : write_stdout(report_text(trace, report, layout));
    return kExitSuccess;
}

}  // namespace

Command report_command() {
    auto options = std::make_shared<ReportArguments>();
    return {
        .name = "report",
        .summary = "Show the peak, what was left at the end and what allocates most, on one screen",
        .examples = {"memreel report app.reel", "memreel report app.reel --wrapper 'my_alloc*' --top 20",
                     "memreel report app.reel --since mark:loaded --until end-30s --focus decode"},
        .parameters = with_block_filters(
            {
                options->trace.file(),
                option("--top", "N", "List this many sites, instead of as many as fit the screen",
                       options->top),
                since_option(options->report.since),
                option("--until", "T", "Only blocks allocated up to this, which is then the end",
                       options->report.until),
                focus_option(options->report.focus),
                heap_option(options->report.heap),
                wrapper_option(options->report.wrappers),
                suppressions_option(options->report.suppression_files),
                json_flag(options->json),
                options->trace.logread(),
            },
            options->report.criteria),
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
