#include "cli/args/snapshot_arguments.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/holders_text.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/suppression_lines.hpp"

namespace memreel::cli {
namespace {

struct LeaksArguments {
    TraceArgument trace;
    query::LeaksQuestion question;
    uint64_t limit = 20;
    uint64_t frames = 4;
    bool json = false;
};

int run(const LeaksArguments& options) {
    const OpenedTrace trace(options.trace);
    const query::Leaks leaks = query::find_leaks(trace, options.question);
    if (options.json) {
        print_json(to_json(trace, leaks));
    } else {
        query::SiteNames names(trace, options.question.wrappers);
        print_leaks(trace, leaks, names, options.limit, options.frames);
        for (const query::Suppression& rule : leaks.suppressions)
            print("{}: {}\n", describe_use(rule), describe_rule(rule));
    }
    warn_of_caveats(leaks.chosen);
    return kExitSuccess;
}

}  // namespace

Command leaks_command() {
    auto options = std::make_shared<LeaksArguments>();
    return {
        .name = "leaks",
        .summary = "List the blocks and cycles that the program can no longer reach",
        .examples = {"memreel leaks app.reel", "memreel leaks app.reel --suppressions lsan.supp"},
        .parameters =
            {
                options->trace.file(),
                snapshot_option(options->question.at, "last"),
                suppressions_option(options->question.suppressions),
                option("--limit", "N", "How many groups to show; JSON has all", options->limit),
                option("--frames", "N", "How much of each stack to show", options->frames),
                wrapper_option(options->question.wrappers),
                debug_folders_option(options->question),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
