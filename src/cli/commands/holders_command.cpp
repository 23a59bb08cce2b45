#include "base/error.hpp"
#include "cli/args/quantities.hpp"
#include "cli/args/snapshot_arguments.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/holders_text.hpp"
#include "cli/text/print_json.hpp"

namespace memreel::cli {
namespace {

struct HoldersArguments {
    TraceArgument trace;
    query::HoldersQuestion question;
    std::optional<uint64_t> depth;
    std::optional<std::string> address;
    std::optional<std::string> baseline;
    std::string min_percent = "1";
    bool json = false;
};

void show_holder_path(const HoldersArguments& options) {
    if (options.question.since || options.baseline || options.depth || !options.question.focus.empty())
        throw Error("--address shows one path, and does not go with --since, --baseline, --focus or --depth");
    const query::PathQuestion question{options.question, parse_address(*options.address)};
    const OpenedTrace trace(options.trace);
    const query::HolderPath path = query::find_holder_path(trace, question);
    query::SiteNames names(trace, question.wrappers);
    options.json ? print_json(to_json(trace, path)) : print_holder_path(trace, path, names);
    warn_of_caveats(path.chosen);
}

void show_holders(const HoldersArguments& options) {
    const double min_share = parse_percent(options.min_percent);
    const OpenedTrace trace(options.trace);
    std::optional<OpenedTrace> baseline;
    query::HoldersQuestion question = options.question;
    question.depth = options.depth.value_or(SIZE_MAX);
    if (options.baseline) question.baseline = &baseline.emplace(TraceArgument{*options.baseline});
    const query::Holders holders = query::find_holders(trace, question);
    query::SiteNames names(trace, question.wrappers);
    options.json ? print_json(to_json(holders)) : print_holders(trace, holders, names, min_share);
    warn_of_caveats(holders.chosen);
}

}  // namespace

Command holders_command() {
    auto options = std::make_shared<HoldersArguments>();
    return {
        .name = "holders",
        .summary = "Show which variables and members keep the memory alive",
        .examples = {"memreel holders app.reel", "memreel holders app.reel --since mark:warm",
                     "memreel holders app.reel --address 0x5581c0de1230"},
        .parameters =
            {
                options->trace.file(),
                snapshot_option(options->question.at, "largest"),
                option("--focus", "PATTERN",
                       "Only holders of this name or type, or blocks from this function",
                       options->question.focus),
                option("--depth", "N", "How many levels to show; 1 is the roots", options->depth),
                option("--min-percent", "PERCENT", "Sum up smaller holders in one line; JSON has all",
                       options->min_percent),
                option("--address", "ADDRESS", "Show the clearest path from a root to this block",
                       options->address),
                option("--since", "T", "Show what changed from the snapshot nearest to T to the last",
                       options->question.since),
                option("--baseline", "FILE", "Show what changed from this other trace", options->baseline),
                wrapper_option(options->question.wrappers),
                debug_folders_option(options->question),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run =
            [options] {
                options->address ? show_holder_path(*options) : show_holders(*options);
                return kExitSuccess;
            },
    };
}

}  // namespace memreel::cli
