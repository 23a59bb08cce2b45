#include "collector/record.hpp"

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "base/error.hpp"
#include "collector/launch/launcher.hpp"
#include "collector/launch/preload.hpp"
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

// Each running process costs a few, and so does each binary.
void allow_many_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

// Each image has a few megabytes of buffers, which the next should find already mapped.
void keep_freed_memory() {
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

// In place of the first trace, so that whoever opens it later learns the cause too.
void write_empty_trace(RecordingContext& context, pid_t pid, const std::string& program, std::string cause) {
    if (cause.empty()) {
        cause = fmt::format("Nothing was recorded: {} ended without loading the recorder.", program);
        context.options.warn(cause);
    }
    Process process = context.new_process(context.start);
    process.command = context.options.command;
    process.executable = program;
    process.pid = pid;
    process.parent_pid = getpid();
    try {
        ingest::Ingest ingest(context.destination.open(process).sink, process);
        ingest.write_caveat(cause, CaveatKind::kUnrecordableProgram);
        ingest.end({.kind = EndKind::kStopped});
        ingest.finish();
    } catch (const Error& error) {
        context.options.warn(error.what());
    }
}

}  // namespace

RecordResult record(const RecordOptions& options,
                    const std::function<std::unique_ptr<Destination>()>& open_destination) {
    const InheritedDescriptors inherited;
    Signals signals(options.mark_signal);
    const RecorderLibrary recorder;
    const std::unique_ptr<Destination> destination = open_destination();
    const SessionSocket socket;
    std::random_device random;
    const auto random_word = [&] { return uint64_t{random()} << 32 | random(); };
    RecordingContext context{options,
                             *destination,
                             recorder.path(),
                             std::filesystem::canonical(recorder.path()),
                             {tsc_is_reliable(), options.free_stacks, options.check_unwinder,
                              options.sample_gap, options.sample_seed.value_or(random_word()), options.mono},
                             random_word()};

    const std::string program = find_program(options.command.front());
    const std::optional<Unrecordable> reason = why_unrecordable(program);
    if (reason) options.warn(reason->message);
    const bool preload = !reason || !reason->rejects_preload;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const Launched launched =
        launch(options.command,
               preload ? session_variables(options, socket, recorder) : std::map<std::string, std::string>{},
               signals);
    if (launched.error != 0) {
        options.warn(fmt::format("cannot run {}: {}", options.command.front(),
                                 std::generic_category().message(launched.error)));
        return {launched.error == ENOENT ? kNotFound : kCannotExecute};
    }
    inherited.close();
    allow_many_descriptors();
    keep_freed_memory();
    destination->begin();

    ProcessTree tree(context);
    const int status = Supervisor(options, socket, signals, tree, launched.pid).run();
    const bool any_image = !tree.empty();
    RecordResult result{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), tree.finish()};
    if (!any_image) write_empty_trace(context, launched.pid, program, reason ? reason->message : "");
    return result;
}

}  // namespace memreel::collector
