#include "collector/record.hpp"

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "base/error.hpp"
#include "collector/attach/attached_recording.hpp"
#include "collector/launch/launcher.hpp"
#include "collector/launch/preload.hpp"
#include "collector/launch/service_manager.hpp"
#include "collector/launch/unrecordable.hpp"
#include "collector/tree/supervisor.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

std::map<std::string, std::string> session_variables(const RecordOptions& options,
                                                     const SessionSocket& socket,
                                                     const RecorderLibrary& recorder) {
    const std::string libraries = recorder.path() + (options.check_unwinder ? ":libgcc_s.so.1" : "");
    const char* others = std::getenv(ring::kPreloadVariable);
    return {{ring::kSessionVariable, socket.address(libraries)},
            {ring::kPreloadVariable,
             others != nullptr && *others != '\0' ? libraries + ":" + others : libraries}};
}

// Each running process and each binary costs descriptors. The program is started first, and keeps its limit.
void allow_many_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

// A busy image has megabytes of buffers. They stay in malloc when it ends, so the next need not map them
// again. But each of malloc's arenas then creeps up to the most that it has ever held, which will not do for
// a recording that may run for ever.
void tune_malloc(const RecordOptions& options) {
    const bool is_endless = options.keep.any();
    mallopt(M_MMAP_THRESHOLD, is_endless ? 256 << 10 : 2 << 20);
    mallopt(M_TRIM_THRESHOLD, is_endless ? 512 << 10 : 32 << 20);
}

// For caveats that no image's trace could take, so that whoever opens the recording later learns of them too.
void write_empty_trace(RecordingContext& context, Process process, const std::set<std::string>& caveats,
                       CaveatKind kind, Ending ending) {
    process.image = ++context.images;
    try {
        ingest::Ingest ingest(context.destination.open(process).sink, process);
        for (const std::string& caveat : caveats) ingest.write_caveat(caveat, kind);
        // How many events were missed is not known. Any number keeps the trace from passing for complete.
        ending.lost_events = 1;
        ending.images = process.image;
        ingest.end(ending);
        ingest.finish();
    } catch (const Error& error) {
        context.warn_once(error.what());
    }
}

void write_last_caveats(RecordingContext& context, pid_t pid, int status, const std::string& program,
                        const std::optional<Unrecordable>& reason) {
    Process process = context.new_process(context.start);
    const std::set<std::string> unreported = context.take_unreported();
    if (context.images != 0) {
        process.start = StartKind::kExec;
        process.command = {"(unrecorded)"};
        process.executable = "unrecorded";
        if (!unreported.empty())
            write_empty_trace(context, process, unreported, CaveatKind::kMissedProcess, {});
        return;
    }
    process.command = context.options.command;
    process.executable = program;
    process.pid = pid;
    process.parent_pid = getpid();
    const auto elapsed = std::chrono::duration_cast<std::chrono::microseconds>(
        std::chrono::steady_clock::now() - context.start);
    const Ending ending{WIFSIGNALED(status) ? EndKind::kSignal : EndKind::kExit,
                        static_cast<uint32_t>(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status)),
                        static_cast<Ticks>(elapsed.count())};
    if (reason)
        return write_empty_trace(context, process, {reason->message}, CaveatKind::kUnrecordableProgram,
                                 ending);
    if (!unreported.empty())
        return write_empty_trace(context, process, unreported, CaveatKind::kMissedProcess, ending);
    const std::string cause =
        fmt::format("Nothing was recorded: {} ended without loading the recorder.", program);
    context.options.warn(cause);
    write_empty_trace(context, process, {cause}, CaveatKind::kMissedProcess, ending);
}

}  // namespace

RecordResult record(const RecordOptions& options,
                    const std::function<std::unique_ptr<Destination>()>& open_destination) {
    if (options.attach_pid) {
        allow_many_descriptors();
        tune_malloc(options);
        return record_attached(options, open_destination);
    }
    const InheritedDescriptors inherited;
    Signals signals(options.mark_signal);
    const RecorderLibrary recorder;
    const std::unique_ptr<Destination> destination = open_destination();
    const SessionSocket socket;
    const NotifyRelay relay;
    RecordingContext context(options, *destination, recorder.path());

    const std::string program = find_program(options.command.front());
    const std::optional<Unrecordable> reason = why_unrecordable(program, getpid());
    if (reason) context.warn_once(reason->message);
    context.allocators.check_program(program);
    std::map<std::string, std::string> variables = relay.variables();
    if (!reason || !reason->rejects_preload) variables.merge(session_variables(options, socket, recorder));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const Launched launched = launch(options.command, variables, signals);
    if (launched.error != 0) {
        options.warn(fmt::format("cannot run {}: {}", options.command.front(),
                                 std::generic_category().message(launched.error)));
        return {launched.error == ENOENT ? kNotFound : kCannotExecute};
    }
    inherited.close();
    allow_many_descriptors();
    tune_malloc(options);
    destination->begin();

    ProcessTree tree(context, reason ? std::optional(program) : std::nullopt);
    const int status = Supervisor(options, socket, signals, relay, tree, launched.pid).run();
    tree.finish();
    write_last_caveats(context, launched.pid, status, program, reason);
    for (const PoolSpec* pool : context.allocators.missing_pools()) options.warn(describe_missing(*pool));
    return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), context.take_traces(),
            context.allocators.has_failed()};
}

}  // namespace memreel::collector
