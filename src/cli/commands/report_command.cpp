#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "query/summary/report.hpp"
#include "cli/text/suppression_lines.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {
namespace {

struct ReportArguments {
    TraceArgument trace;
    ReportOptions report;
    bool json = false;
};

int run(const ReportArguments& options) {
    // The report itself says if the trace is incomplete.
    const store::Trace trace(options.trace.storage());
    ReportOptions chosen = options.report;
    if (!options.json) chosen.width = terminal_width();
    const Report report(trace, chosen);
    if (options.json) {
        print_report_json(report);
    } else {
        write_stdout(report_text(report));
    }
    return kExitSuccess;
}

}  // namespace

Command report_command() {
    auto options = std::make_shared<ReportArguments>();
    return {
        .name = "report",
        .summary = "Show the peak, what was left at the end and what allocates most, on one screen",
        .examples = {"memreel report app.reel", "memreel report app.reel --wrapper 'my_alloc*' --top 20"},
        .parameters =
            {
                options->trace.file(),
                option("--top", "N", "List this many sites, instead of as many as fit the screen",
                       options->report.top),
                heap_option(options->report.heap),
                wrapper_option(options->report.wrappers),
                suppressions_option(options->report.suppression_files),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
