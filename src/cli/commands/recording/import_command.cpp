#include <filesystem>

#include "base/output_file.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "memtrace/import.hpp"

namespace memreel::cli {
namespace {

struct ImportArguments {
    std::string input;
    std::optional<std::string> output;
};

// An existing trace is not replaced unasked, since `symbolize` may have added names that the input lacks.
std::string default_output(const std::string& input) {
    std::string path = std::filesystem::path(input).filename().replace_extension(".reel");
    if (std::filesystem::exists(path)) throw Error("{} exists: name the output with -o", path);
    return path;
}

memtrace::ImportResult import_to(const std::string& input, const OutputFile& output) {
    ProgressBar bar("Importing");
    return memtrace::import_trace(
        input, {
                   .open_sink = [&] { return store::FileSink::create(output.draft_path()); },
                   .progress =
                       [&](uint64_t done, uint64_t total) {
                           if (total != 0) bar(static_cast<double>(done) / static_cast<double>(total));
                       },
               });
}

int run(const ImportArguments& options) {
    const std::string path = options.output ? *options.output : default_output(options.input);
    refuse_to_overwrite(options.input, path);
    OutputFile output(path);
    const memtrace::ImportResult result = import_to(options.input, output);
    output.commit();
    for (const std::string& caveat : result.caveats) warn(fmt::format("{}: {}", options.input, caveat));
    warn(fmt::format("imported {} into {} ({}{})", counted(result.events, "event"), path,
                     format_bytes(result.trace_bytes), result.complete ? "" : ", incomplete"));
    write_stderr(fmt::format("Next: memreel report {}\n", shell_word(path)));
    return kExitSuccess;
}

}  // namespace

Command import_command() {
    auto options = std::make_shared<ImportArguments>();
    return {
        .name = "import",
        .summary = "Make a trace of a MemTrace stream or .mtrace file",
        .examples = {"memreel import game.mtrace -o game.reel", "memreel import memtrace.tmp -o game.reel"},
        .parameters =
            {
                positional("FILE", "An .mtrace file of any version, or what a client wrote", options->input),
                option("-o,--output", "OUT", "The trace (default: FILE's name with .reel)", options->output),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
