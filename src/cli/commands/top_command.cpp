#include <algorithm>
#include <array>

#include "base/duration.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/print_json.hpp"
#include "cli/top/screen.hpp"
#include "cli/top/session.hpp"

namespace memreel::cli {
namespace {

// The order of SortKey.
constexpr std::array<const char*, 4> kTopOrders = {"live", "growth", "allocations", "rss"};

struct TopArguments {
    std::optional<std::string> path;
    query::ActivityQuestion question{.since = "end-1min"};
    std::string order = "live";
    bool once = false;
    bool json = false;
    uint64_t limit = 20;
    // These are for an attach.
    std::optional<std::string> pid;
    std::optional<std::string> output;
    std::optional<std::string> sample;
    std::vector<std::string> snapshots;
    std::optional<std::string> duration;
};

std::vector<std::string> record_flags_of(const TopArguments& options) {
    std::vector<std::string> flags;
    if (options.sample) flags.insert(flags.end(), {"--sample", *options.sample});
    for (const std::string& when : options.snapshots) flags.insert(flags.end(), {"--snapshot", when});
    if (options.output) return flags;
    // A temporary trace must not fill its disk. Nor is it worth a pause for a last snapshot, though the old
    // blocks are, which `none` would skip too.
    flags.insert(flags.end(), {"--keep-size", "256MiB"});
    if (options.snapshots.empty() && !options.sample) flags.insert(flags.end(), {"--snapshot", "every:365d"});
    return flags;
}

void watch_for(Attachment& attachment, std::chrono::microseconds duration) {
    constexpr int kSliceMilliseconds = 20;
    const auto deadline = std::chrono::steady_clock::now() + duration;
    while (std::chrono::steady_clock::now() < deadline && !was_interrupted() &&
           attachment.listen(kSliceMilliseconds)) {
        if (const std::string said = attachment.take_message(); !said.empty()) warn(said);
    }
    attachment.detach();
}

void print_top_once(Reading reading, SortKey order, const TopArguments& options) {
    TopTable table(order);
    table.show(std::move(reading));
    const store::Trace& trace = *table.reading()->trace;
    if (options.json) return print_json(dated_if_live(trace, to_json(trace, table.reading()->activity)));
    const size_t height = TopTable::kHeadingLines + std::min<uint64_t>(options.limit, INT32_MAX);
    for (const ScreenLine& line : table.lines(terminal_width(), height, false)) {
        for (const Piece& piece : line) write_stdout(piece.text);
        write_stdout("\n");
    }
}

int run_top(const TopArguments& options) {
    if (options.path.has_value() == options.pid.has_value()) throw Error("give either a trace or -p PID");
    if (options.path && (options.output || options.sample || options.duration || !options.snapshots.empty()))
        throw Error("-o, --sample, --snapshot and --for go with -p");
    const bool is_once = options.once || options.json || options.duration || !has_full_terminal();
    const std::chrono::microseconds duration = parse_duration(options.duration.value_or("2s"));
    if (options.pid || !is_once) catch_interrupts();
    std::optional<Attachment> attachment;
    if (options.pid) attachment.emplace(*options.pid, options.output, record_flags_of(options));
    if (attachment && is_once) watch_for(*attachment, duration);

    const TraceArgument argument{.path = attachment ? attachment->path() : *options.path};
    const OpenStorage open = [&] { return argument.storage(); };
    // The first reading comes before the screen, so that a wrong file or option is an ordinary error.
    Reading reading{
        is_once ? std::make_shared<OpenedTrace>(argument) : std::make_shared<store::Trace>(open()),
        options.question};
    reading.activity = with_progress("Reading", [&](const query::Progress& progress) {
        return query::ActivityWatcher().look(*reading.trace, reading.question, progress);
    });
    const auto order = static_cast<SortKey>(std::find(kTopOrders.begin(), kTopOrders.end(), options.order) -
                                            kTopOrders.begin());
    if (is_once) {
        print_top_once(std::move(reading), order, options);
    } else {
        run_top_session(open, std::move(reading), order, attachment ? &*attachment : nullptr);
    }
    return kExitSuccess;
}

}  // namespace

Command top_command() {
    auto options = std::make_shared<TopArguments>();
    return {
        .name = "top",
        .summary = "Watch live bytes, growth, allocations and RSS by site, in the terminal",
        .examples = {"memreel top server.reel", "memreel top -p 4242"},
        .parameters =
            {
                positional("FILE", "A trace, which may still be growing", options->path),
                option("-p,--pid", "PID", "Attach to a running process, and detach on quitting",
                       options->pid),
                option("--since", "T", "What growth and rates count from; the key w changes it",
                       options->question.since),
                one_of({kTopOrders.begin(), kTopOrders.end()},
                       option("--sort", "KEY", "The first order of the rows", options->order)),
                heap_option(options->question.heap),
                wrapper_option(options->question.wrappers),
                flag("--once", "Print the table and exit, as without a terminal", options->once),
                option("--limit", "N", "With --once, at most N rows; JSON has all", options->limit),
                json_flag(options->json),
                option("-o,--output", "FILE", "With -p, keep the trace here", options->output),
                option("--for", "DURATION",
                       "With -p, watch for this long and print once (default for --once: 2s)",
                       options->duration),
                option("--sample", "SIZE", "With -p, as for record", options->sample),
                option("--snapshot", "WHEN",
                       "With -p, as for record; none spares the pause for the old blocks",
                       options->snapshots),
            },
        .run = [options] { return run_top(*options); },
    };
}

}  // namespace memreel::cli
