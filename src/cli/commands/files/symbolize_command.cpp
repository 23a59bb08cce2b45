#include <filesystem>

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/recording/symbol_downloads.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "resymbolize/resymbolize.hpp"
#include "store/file/append.hpp"

namespace memreel::cli {
namespace {

struct SymbolizeArguments {
    TraceArgument trace;
    std::vector<std::string> folders;
    std::vector<std::string> remaps;
    std::optional<std::string> executable;
};

symbols::SymbolSearch search_of(const SymbolizeArguments& options) {
    symbols::SymbolSearch search{.folders = options.folders};
    for (const std::string& folder : options.folders) {
        std::error_code ignored;
        if (!std::filesystem::is_directory(folder, ignored)) {
            throw Error("--symbols takes the folder that holds binaries or debug files, and {} is none",
                        folder);
        }
    }
    for (const std::string& remap : options.remaps) {
        const size_t equals = remap.find('=');
        if (equals == 0 || equals == std::string::npos) {
            throw Error("--remap takes OLD=NEW, such as /build/out=/home/me/out, not '{}'", remap);
        }
        search.remaps.emplace_back(remap.substr(0, equals), remap.substr(equals + 1));
    }
    return search;
}

void print_outcomes(const store::Trace& trace, const resymbolize::Resymbolized& result) {
    print("{}\n",
          styled(Style::kBold, fmt::format("{:>8} {:>8} {:>8}  Module", "Frames", "Named", "Changed")));
    for (const resymbolize::ModuleOutcome& outcome : result.modules) {
        const bool matters = !outcome.problem.empty() &&
                             (outcome.named < outcome.frames || outcome.doubtful) &&
                             !outcome.refused_build_id;
        const std::string remark = matters                   ? outcome.problem
                                   : outcome.package.empty() ? ""
                                                             : "install " + outcome.package;
        print("{:>8} {:>8} {:>8}  {}{}\n", format_count(outcome.frames), format_count(outcome.named),
              format_count(outcome.changed), printable(outcome.name),
              remark.empty() ? "" : styled(Style::kYellow, ": " + printable(remark)));
    }
    if (result.batch.empty()) return print("\nFound nothing new for {}.\n", printable(trace.path()));
    print("\nStored symbols for {} in {}.\n", counted(result.batch.frames.size(), "frame"),
          printable(trace.path()));
}

int run(const SymbolizeArguments& options) {
    SymbolDownloads downloads;
    symbols::SymbolSearch search = search_of(options);
    downloads.serve(search);
    const OpenedTrace trace(options.trace);
    store::require_appendable(trace.storage());
    const resymbolize::Resymbolized result = [&] {
        ProgressBar bar("Reading symbols");
        return resymbolize::resolve_again(trace, search, options.executable, std::ref(bar));
    }();
    store_symbols(trace, result.batch);
    print_outcomes(trace, result);

    int status = kExitSuccess;
    for (const resymbolize::ModuleOutcome& outcome : result.modules) {
        if (!outcome.refused_build_id) continue;
        warn(outcome.problem + "; give the build that was recorded with --symbols or --remap");
        status = kExitUnusable;
    }
    return status;
}

}  // namespace

Command symbolize_command() {
    auto options = std::make_shared<SymbolizeArguments>();
    return {
        .name = "symbolize",
        .summary = "Look up function names and lines again, and store them in the trace",
        .examples = {"memreel symbolize app.reel --symbols build/debug",
                     "memreel symbolize app.reel --remap /opt/app=build/out"},
        .parameters =
            {
                options->trace.file(),
                option("--symbols", "FOLDER", "Also look for binaries and debug files here",
                       options->folders),
                option("--remap", "OLD=NEW", "Look under NEW for binaries that were under OLD",
                       options->remaps),
                option("--executable", "FILE", "The program of a MemTrace client on Linux",
                       options->executable),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
