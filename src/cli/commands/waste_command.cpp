#include "base/format.hpp"
#include "cli/args/snapshot_arguments.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/holders_text.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "query/waste/waste.hpp"

namespace memreel::cli {
namespace {

struct WasteArguments {
    TraceArgument trace;
    query::WasteQuestion question;
    uint64_t limit = 8;
    bool json = false;
};

void print_findings(const store::Trace& trace, const query::Waste& waste, const WasteArguments& options,
                    bool are_work) {
    query::SiteNames names(trace, options.question.wrappers);
    print("{}\n", styled(Style::kBold, are_work ? "Bytes copied or allocated for nothing, over the whole run"
                                                : "Memory that could be saved"));
    uint64_t count = 0;
    for (const query::WasteFinding& finding : waste.findings) {
        if (query::is_work(finding.kind) != are_work || ++count > options.limit) continue;
        const std::vector<std::string> callers = describe_callers(trace, names.callers(finding.stack, 2));
        const std::string site = describe_location(trace, names.allocation_site(finding.stack));
        print("{:>10}  {:<9}  {}{}\n", format_bytes(finding.bytes), query::name_of(finding.kind), site,
              callers.size() > 1 ? styled(Style::kDim, " ← " + callers[1]) : "");
        print("{:23}{}. {}\n", "", finding.evidence, styled(Style::kCyan, finding.remedy));
    }
    if (count == 0) print("  Nothing worth a change.\n");
    if (count > options.limit)
        print("  and {} more; --limit shows them\n", format_count(count - options.limit));
}

int run_waste(const WasteArguments& options) {
    const OpenedTrace trace(options.trace);
    const query::Waste waste = with_progress("Replaying", [&](const query::Progress& progress) {
        return query::find_waste(trace, options.question, progress);
    });
    if (options.json) {
        print_json(to_json(trace, options.question, waste));
    } else {
        print_snapshot_heading(waste.chosen);
        print_findings(trace, waste, options, false);
        print("\n");
        print_findings(trace, waste, options, true);
    }
    warn_of_caveats(waste.chosen);
    return kExitSuccess;
}

}  // namespace

Command waste_command() {
    auto options = std::make_shared<WasteArguments>();
    return {
        .name = "waste",
        .summary = "Rank what could be saved: duplicates, unused bytes, rounding, copying and temporaries",
        .examples = {"memreel record --snapshot peak -o app.reel -- ./app", "memreel waste app.reel"},
        .parameters =
            {
                options->trace.file(),
                snapshot_option(options->question.at, "largest"),
                heap_option(options->question.heap),
                option("--limit", "N", "How many findings to show in each list; JSON has all",
                       options->limit),
                wrapper_option(options->question.wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run_waste(*options); },
    };
}

}  // namespace memreel::cli
