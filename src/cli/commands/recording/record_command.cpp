#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/duration.hpp"
#include "base/error.hpp"
#include "base/size.hpp"
#include "cli/args/snapshot_moments.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/recording/symbol_downloads.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "collector/proc.hpp"
#include "collector/trace_files.hpp"
#include "net/remote_traces.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kListedTraces = 8;
constexpr size_t kCommandColumns = 48;
constexpr uint64_t kMinSizeLimit = 32 << 10;
constexpr Ticks kMinKeptMicroseconds = 10'000;

struct RecordArguments {
    collector::RecordOptions record;
    std::optional<std::string> output;
    std::optional<std::string> connect;
    std::optional<uint64_t> pid;
    std::optional<std::string> duration;
    std::optional<std::string> mark_on;
    std::optional<std::string> sample;
    std::optional<std::string> max_size;
    std::optional<std::string> keep_time;
    std::optional<std::string> keep_size;
    std::vector<std::string> snapshots;
    std::vector<std::string> allocators;
    bool no_children = false;
    bool no_mono = false;
    bool no_python = false;
};

int parse_mark_signal(const std::string& text) {
    const std::string upper = absl::AsciiStrToUpper(text);
    const std::string name(absl::StripPrefix(upper, "SIG"));
    for (int number = 1; number <= SIGRTMAX; ++number) {
        const char* known = sigabbrev_np(number);
        if (name != std::to_string(number) && (known == nullptr || name != known)) continue;
        if (number == SIGKILL || number == SIGSTOP || number == SIGCHLD ||
            (known == nullptr && number < SIGRTMIN)) {
            throw Error("--mark-on cannot use {}; try USR1", text);
        }
        return number;
    }
    throw Error("--mark-on: there is no signal '{}'; try USR1", text);
}

uint64_t parse_sample_gap(const std::string& text) {
    const uint64_t gap = parse_size(text);
    if (gap == 0 || gap > kMaxSampleGap)
        throw Error("--sample must be between 1 byte and 1 TiB; 512k is usual");
    return gap;
}

store::KeepLimits parse_keep_limits(const RecordArguments& options) {
    store::KeepLimits keep;
    if (options.keep_time) keep.time = parse_duration(*options.keep_time).count();
    if (options.keep_size) keep.bytes = parse_size(*options.keep_size);
    if (keep.time && *keep.time < kMinKeptMicroseconds) throw Error("--keep-time must be at least 10ms");
    if (keep.bytes && *keep.bytes < kMinSizeLimit)
        throw Error("--keep-size must be at least {}", format_bytes(kMinSizeLimit));
    if (keep.any() && options.max_size)
        throw Error(
            "--max-size keeps the start of a run, and --keep-time and --keep-size keep its end: choose one");
    if (keep.any() && options.connect)
        throw Error(
            "--keep-time and --keep-size cannot go with --connect: a listener keeps all that it is sent");
    return keep;
}

void name_traces(std::vector<collector::RecordedTrace> traces, bool are_here) {
    if (traces.empty()) return;
    std::ranges::sort(traces, {}, [](const collector::RecordedTrace& trace) {
        return std::pair(~trace.peak_bytes, trace.process.start_ticks);
    });
    const collector::RecordedTrace& largest = traces.front();
    if (traces.size() == 1) {
        warn(fmt::format("recorded {}, peak {}, in {} ({})", counted(largest.events, "event"),
                         format_bytes(largest.peak_bytes), largest.name,
                         largest.complete ? format_bytes(largest.trace_bytes) : "incomplete"));
    } else {
        warn(fmt::format("recorded {}, largest peak first:", counted(traces.size(), "process image")));
        const size_t with_blocks = std::ranges::count_if(traces, &collector::RecordedTrace::peak_bytes);
        const std::span listed(traces.data(), std::clamp<size_t>(with_blocks, 1, kListedTraces));
        size_t widest = 0;
        for (const collector::RecordedTrace& trace : listed) widest = std::max(widest, trace.name.size());
        for (const collector::RecordedTrace& trace : listed) {
            write_stderr(fmt::format("  {:>10}  {}  {}{}\n", format_bytes(trace.peak_bytes),
                                     pad(printable(trace.name), widest),
                                     trace.complete ? "" : "(incomplete) ",
                                     fit(shell_words(trace.process.command), kCommandColumns)));
        }
        if (listed.size() < traces.size()) {
            write_stderr(
                fmt::format("  and {} more beside them\n", format_count(traces.size() - listed.size())));
        }
    }
    const collector::RecordedTrace& telling = most_telling(traces);
    if (&telling != &largest) {
        write_stderr(fmt::format("Most resident, with {}: {}\n",
                                 format_bytes(telling.peak_resident_bytes.value_or(0)),
                                 fit(shell_words(telling.process.command), kCommandColumns)));
    }
    if (are_here) write_stderr(fmt::format("Next: memreel report {}\n", shell_word(telling.name)));
}

// Only now that the program has ended, so that it never waits for a server or shares its terminal with this.
void download_symbols(const std::vector<collector::RecordedTrace>& traces) {
    std::vector<std::string> paths;
    paths.reserve(traces.size());
    for (const collector::RecordedTrace& trace : traces) paths.push_back(trace.name);
    add_downloaded_symbols(paths);
}

using StackCount = uint64_t collector::RecordedTrace::*;

bool stacks_were_right(const std::vector<collector::RecordedTrace>& traces, std::string_view check,
                       StackCount compared_in, StackCount different_in) {
    uint64_t compared = 0;
    uint64_t different = 0;
    for (const collector::RecordedTrace& trace : traces) {
        compared += trace.*compared_in;
        different += trace.*different_in;
    }
    warn(fmt::format("{} check: {} stacks compared, {} differ", check, compared, different));
    return different == 0;
}

void choose_process(const RecordArguments& options, collector::RecordOptions& settings) {
    if (options.pid && !settings.command.empty()) throw Error("give either -p PID or a COMMAND, not both");
    if (!options.pid) {
        if (settings.command.empty())
            throw Error("COMMAND is required, or -p PID; see `memreel record --help`");
        if (options.duration) throw Error("--for goes only with -p; to end a recording, use `memreel stop`");
        if (settings.ignore_seccomp) throw Error("--ignore-seccomp goes only with -p");
        return;
    }
    if (settings.check_unwinder) throw Error("--check-unwinder cannot go with -p");
    if (*options.pid == 0 || *options.pid > INT32_MAX)
        throw Error("-p: there is no process {}", *options.pid);
    settings.attach_pid = static_cast<uint32_t>(*options.pid);
    if (options.duration) settings.attach_for = parse_duration(*options.duration);
    // It names the trace.
    settings.command = {collector::executable_of(*settings.attach_pid)};
}

int run(const RecordArguments& options) {
    if (options.connect && options.output)
        throw Error("-o cannot go with --connect: the listener names the traces");
    collector::RecordOptions settings = options.record;
    choose_process(options, settings);
    settings.follow_children = !options.no_children;
    settings.mono = !options.no_mono;
    settings.python = !options.no_python;
    if (settings.check_python && options.no_python) throw Error("--check-python cannot go with --no-python");
    settings.warn = [](const std::string& message) { warn(message); };
    if (options.mark_on) settings.mark_signal = parse_mark_signal(*options.mark_on);
    if (options.sample) settings.sample_gap = parse_sample_gap(*options.sample);
    if (options.max_size && (settings.max_bytes = parse_size(*options.max_size)) < kMinSizeLimit) {
        throw Error("--max-size must be at least {}", format_bytes(kMinSizeLimit));
    }
    settings.pools = collector::parse_pool_specs(options.allocators);
    settings.keep = parse_keep_limits(options);
    settings.snapshots = parse_snapshot_moments(options.snapshots);
    if (settings.sample_gap != 0 && !settings.snapshots.is_default && !settings.snapshots.is_off)
        warn("no snapshot will be taken: a snapshot needs every block, and --sample keeps only some");
    const collector::RecordResult result =
        collector::record(settings, [&]() -> std::unique_ptr<collector::Destination> {
            if (options.connect)
                return std::make_unique<net::RemoteTraces>(*options.connect, settings.command.front());
            return collector::open_trace_files(
                options.output.value_or(collector::TraceFiles::unused_path(settings.command.front())));
        });
    if (!options.connect) download_symbols(result.traces);
    name_traces(result.traces, !options.connect);
    using collector::RecordedTrace;
    if (settings.check_unwinder &&
        !stacks_were_right(result.traces, "unwinder", &RecordedTrace::stacks_compared,
                           &RecordedTrace::stacks_different))
        return kExitFinding;
    if (settings.check_python &&
        !stacks_were_right(result.traces, "Python", &RecordedTrace::python_stacks_compared,
                           &RecordedTrace::python_stacks_different))
        return kExitFinding;
    // A launched program's status is passed on. After an attach, the status can speak of the trace.
    if (options.pid && std::ranges::any_of(result.traces, &RecordedTrace::has_failed)) return kExitUnusable;
    return result.exit_status == 0 && result.lacks_pool ? kExitUnusable : result.exit_status;
}

}  // namespace

Command record_command() {
    auto options = std::make_shared<RecordArguments>();
    return {
        .name = "record",
        .summary = "Record every allocation of a new or running program and its children",
        .examples = {"memreel record -o app.reel -- python3 app.py", "memreel record --free-stacks -- ./game",
                     "memreel record -p 4321 --for 10min"},
        .parameters =
            {
                option("-o,--output", "FILE",
                       "The first trace; those of other processes go beside it. %p stands for the pid, and "
                       "FOLDER/ takes them all (default: PROGRAM.reel)",
                       options->output),
                option("-p,--pid", "PID", "Attach to a running process, and detach at Ctrl-C", options->pid),
                option("--for", "DURATION", "With -p, detach after this long, such as 30s or 10min",
                       options->duration),
                flag("--ignore-seccomp",
                     "With -p, attach although the process's seccomp filter cannot be read",
                     options->record.ignore_seccomp),
                option("--connect", "HOST:PORT", "Send the traces to a `memreel listen`, and write none here",
                       options->connect),
                flag("--free-stacks", "Record who frees each block, too", options->record.free_stacks),
                option("--snapshot", "WHEN",
                       "When to store who points to whom: exit, peak, marks, crash, every:DURATION or none, "
                       "with commas between (default: exit, where that is cheap)",
                       options->snapshots),
                option("--allocator", "ALLOC,FREE[,REALLOC]",
                       "Record a pool by its functions, as a heap. NAME:size=2 and NAME:ptr=2 say which "
                       "argument is which",
                       options->allocators),
                flag("--no-children", "Record only the process that is started", options->no_children),
                flag("--no-mono", "Leave Mono as it is: no managed stacks, objects or methods",
                     options->no_mono),
                flag("--no-python",
                     "Leave Python as it is: no Python frames, and no heap of its small objects",
                     options->no_python),
                option("--mark-on", "SIGNAL", "Add a mark whenever memreel gets this signal",
                       options->mark_on),
                option("--sample", "SIZE",
                       "Keep about one block for every SIZE bytes allocated, and estimate the rest",
                       options->sample),
                option("--sample-seed", "N", "Make --sample choose the same blocks in each run",
                       options->record.sample_seed),
                option("--max-size", "SIZE", "End a trace at this size, and let its program run on",
                       options->max_size),
                option("--keep-time", "DURATION",
                       "Keep only the latest events, of at least this long, and every live block",
                       options->keep_time),
                option("--keep-size", "SIZE",
                       "Keep only the latest events that fit this size, and every live block",
                       options->keep_size),
                flag("--check-unwinder", "Compare every stack with libgcc's, slowly; exit 1 if any differs",
                     options->record.check_unwinder),
                flag("--check-python",
                     "Compare every object's stack with Python's own, slowly; exit 1 if any differs",
                     options->record.check_python),
            },
        .trailing =
            not_required(positional("COMMAND", "The program and its arguments", options->record.command)),
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
