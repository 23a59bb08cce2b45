#include <csignal>
#include <filesystem>

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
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

// Holds back all signals while it lives, so that Ctrl-C cannot interrupt a write.
class SignalsHeld {
public:
    SignalsHeld() {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, &before_);
    }
    SignalsHeld(const SignalsHeld&) = delete;
    SignalsHeld& operator=(const SignalsHeld&) = delete;
    ~SignalsHeld() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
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

void store(const store::Trace& trace, const store::SymbolBatch& batch) {
    // Even with nothing new, a file is written to if an earlier run was killed while it wrote, and so left it
    // without its directory.
    if (batch.empty() && !(store::is_cut(trace.storage()) && trace.ending())) return;
    std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error with a message
    const SignalsHeld held;
    store::append_symbols(trace.storage(), batch);
}

void print_outcomes(const store::Trace& trace, const resymbolize::Resymbolized& result) {
    print("{}\n",
          styled(Style::kBold, fmt::format("{:>8} {:>8} {:>8}  Module", "Frames", "Named", "Changed")));
    for (const resymbolize::ModuleOutcome& outcome : result.modules) {
        const bool matters = !outcome.problem.empty() &&
                             (outcome.named < outcome.frames || outcome.doubtful) &&
                             !outcome.refused_build_id;
        print("{:>8} {:>8} {:>8}  {}{}\n", format_count(outcome.frames), format_count(outcome.named),
              format_count(outcome.changed), printable(outcome.name),
              matters ? styled(Style::kYellow, ": " + printable(outcome.problem)) : "");
    }
    if (result.batch.empty()) return print("\nFound nothing new for {}.\n", printable(trace.path()));
    print("\nStored symbols for {} in {}.\n", counted(result.batch.frames.size(), "frame"),
          printable(trace.path()));
}

int run(const SymbolizeArguments& options) {
    const symbols::SymbolSearch search = search_of(options);
    const OpenedTrace trace(options.trace);
    store::require_appendable(trace.storage());
    const resymbolize::Resymbolized result = [&] {
        ProgressBar bar("Reading symbols");
        return resymbolize::resolve_again(trace, search, options.executable, std::ref(bar));
    }();
    store(trace, result.batch);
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
