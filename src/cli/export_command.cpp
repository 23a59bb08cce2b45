#include <algorithm>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/trace_argument.hpp"
#include "export/formats.hpp"

namespace memreel::cli {
namespace {

struct Metric {
    std::string_view name;
    uint64_t SiteTotal::*figure;
};

constexpr Metric kMetrics[] = {{"bytes", &SiteTotal::live_bytes},
                               {"blocks", &SiteTotal::live_blocks},
                               {"allocations", &SiteTotal::allocations},
                               {"allocated-bytes", &SiteTotal::allocated_bytes}};

struct ExportArguments {
    TraceArgument trace;
    std::string format;
    std::optional<std::string> at;
    std::string heap;
    std::string metric = "bytes";
    std::string output;
};

std::vector<std::string> names_in(const auto& table) {
    std::vector<std::string> names;
    for (const auto& entry : table) names.emplace_back(entry.name);
    return names;
}

int run(const ExportArguments& options) {
    const ExportFormat& format = *std::ranges::find(export_formats(), options.format, &ExportFormat::name);
    const Metric& metric = *std::ranges::find(kMetrics, options.metric, &Metric::name);
    if (format.is_whole_trace && (options.at || !options.heap.empty()))
        throw Error("{} holds the whole trace: leave out --at and --heap", format.name);
    const OpenedTrace trace(options.trace);
    const HeapSelection heaps(trace, options.heap);
    const Moment at = resolve_time(trace, options.at.value_or(std::string(format.default_time)), heaps);

    refuse_to_overwrite(trace.path(), options.output);
    OutputFile out(options.output);
    if (format.is_binary && out.is_terminal()) throw Error("{} is binary; name a file with -o", format.name);
    ProgressBar bar("Exporting");
    format.write({trace, heaps, at, metric.figure, std::ref(bar)}, out);
    out.commit();
    return kExitSuccess;
}

}  // namespace

Command export_command() {
    auto options = std::make_shared<ExportArguments>();
    return {
        .name = "export",
        .summary = "Write a trace in another tool's format",
        .examples = {"memreel export app.reel --format folded | flamegraph.pl --countname bytes > peak.svg",
                     "memreel export app.reel --format folded --at end --metric allocations -o churn.txt"},
        .parameters =
            {
                options->trace.file(),
                required(one_of(names_in(export_formats()),
                                option("--format", "FORMAT", "The format", options->format))),
                option("--at", "T",
                       fmt::format("The instant, for most formats the peak by default: {}", kTimeForms),
                       options->at),
                heap_option(options->heap),
                one_of(names_in(kMetrics),
                       option("--metric", "METRIC", "What folded stacks count, live at T or up to it",
                              options->metric)),
                option("-o,--output", "OUT", "Write to this file instead of standard output",
                       options->output),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
