#include "collector/attach/attached_recording.hpp"

#include <csignal>
#include <set>
#include <thread>

#include "base/error.hpp"
#include "base/format.hpp"
#include "collector/attach/attachment.hpp"
#include "collector/attach/container.hpp"
#include "collector/attach/refusal.hpp"
#include "collector/launch/preload.hpp"
#include "collector/proc.hpp"
#include "collector/tree/supervisor.hpp"

namespace memreel::collector {
namespace {

template <class Step>
auto naming_the_process(uint32_t pid, Step step) {
    const ProcShortage shortage;
    const bool was_running = !has_ended(pid);
    try {
        try {
            return step();
        } catch (const Error&) {
            // Either of these makes any step fail, for what seems to be another cause.
            shortage.check();
            if (has_ended(pid) && was_running) throw Error("it has ended");
            throw;
        }
    } catch (const std::exception& error) {
        throw Error("cannot attach to {}: {}", pid, error.what());
    }
}

// Ctrl-Z would suspend only memreel, and the program would soon wait for it.
void block_suspension() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU}) sigaddset(&signals, number);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

// In a server that forks its workers at the start, they are what grows.
void mention_earlier_children(const RecordOptions& options, std::vector<std::string> children) {
    std::erase_if(children, [](const std::string& child) {
        const std::optional<ProcessStatus> status = status_of(std::stoul(child));
        return !status || status->state == 'Z';
    });
    if (children.empty() || !options.follow_children) return;
    options.warn(
        fmt::format("it has {} from before, not recorded here; attach to one as in `memreel record -p {}`",
                    counted(children.size(), "child process", "child processes"), children.front()));
}

std::vector<std::string> children_of(uint32_t pid) {
    std::vector<std::string> children;
    for (const uint32_t thread : threads_of(pid))
        std::ranges::move(children_of_thread(thread), std::back_inserter(children));
    return children;
}

// Leaves all recorded processes, parents first. One may fork meanwhile, and its child has the patches too.
class Detacher {
public:
    Detacher(const RecordOptions& options, const RecorderFile& file, Supervisor& supervisor,
             const ProcessTree& tree)
        : options_(options), file_(file), supervisor_(supervisor), tree_(tree) {}

    void run(bool takes_snapshots) {
        while (leave_new_images(takes_snapshots)) {
        }
        if (!has_seen_unknown_child_) return;
        // It may have been forked just before the detach, and be about to connect.
        supervisor_.serve_during([] { std::this_thread::sleep_for(kLateChildWait); });
        while (leave_new_images(false)) {
        }
    }

    // Once the traces are finished.
    void tell() {
        for (auto& [pid, taken] : snapshots_) {
            const SnapshotSummary snapshot = get_or_empty(taken);
            if (!snapshot.failure.empty() && options_.snapshots.is_default && snapshot.failure != kEndedFirst)
                options_.warn(fmt::format("no snapshot of process {}: {}", pid, snapshot.failure));
            if (snapshot.pause == 0) continue;
            options_.warn(fmt::format("the snapshot of {} paused {} for {}",
                                      counted(snapshot.blocks, "block"), pid,
                                      format_seconds(static_cast<double>(snapshot.pause) / 1e6)));
        }
        if (longest_pause_ != 0)
            options_.warn(fmt::format("detached, with a pause of {}", format_seconds(longest_pause_)));
    }

private:
    static constexpr auto kLateChildWait = std::chrono::milliseconds(50);

    // Returns whether there were any.
    bool leave_new_images(bool takes_snapshots) {
        const size_t known = left_.size();
        for (const ProcessTree::RunningImage& next : tree_.running_images()) {
            if (!left_.insert(next.image).second) continue;
            supervisor_.serve_during([&] {
                if (takes_snapshots) take_snapshot(next.pid, *next.image);
                const double pause = detach_from_process(next.pid, *next.image, options_, file_);
                longest_pause_ = std::max(longest_pause_, pause);
            });
            for (const std::string& child : children_of(next.pid))
                has_seen_unknown_child_ = has_seen_unknown_child_ || !tree_.is_running(std::stoul(child));
        }
        return left_.size() != known;
    }

    // The image may have ended first, or failed.
    static SnapshotSummary get_or_empty(std::future<SnapshotSummary>& snapshot) {
        try {
            return snapshot.get();
        } catch (const std::future_error&) {
            return {};
        }
    }

    void take_snapshot(uint32_t pid, Image& image) {
        std::future<SnapshotSummary> snapshot;
        image.call([&](ImageRecording& recording) { snapshot = recording.prepare_detach(); }).wait();
        if (snapshot.valid()) snapshots_.emplace_back(pid, std::move(snapshot));
    }

    const RecordOptions& options_;
    const RecorderFile& file_;
    Supervisor& supervisor_;
    const ProcessTree& tree_;
    std::set<std::shared_ptr<Image>> left_;
    bool has_seen_unknown_child_ = false;
    std::vector<std::pair<uint32_t, std::future<SnapshotSummary>>> snapshots_;
    double longest_pause_ = 0;
};

}  // namespace

RecordResult record_attached(const RecordOptions& options,
                             const std::function<std::unique_ptr<Destination>()>& open_destination) {
    const uint32_t pid = *options.attach_pid;
    naming_the_process(pid, [&] {
        if (const std::optional<std::string> reason = why_not_attachable(pid)) throw Error("{}", *reason);
    });
    block_suspension();
    Signals signals(options.mark_signal);
    const RecorderLibrary installed;
    const RecorderFile file(installed.path());
    const SessionSocket socket(naming_the_process(pid, [&] { return socket_in_network_of(pid); }));
    const std::unique_ptr<Destination> destination = open_destination();
    const ReachableRecorder recorder(pid, installed.path(), file);
    const NotifyRelay relay;
    RecordingContext context(options, *destination, recorder.path());
    ProcessTree tree(context, std::nullopt);
    Supervisor supervisor(options, socket, signals, relay, tree, static_cast<pid_t>(pid));

    const AttachPlan plan{.options = options,
                          .file = file,
                          .allocators = context.allocators,
                          .recorder_path = recorder.path(),
                          .session = socket.address(recorder.path()),
                          .image = tree.first_image()};
    const std::vector<std::string> children = children_of(pid);
    Detacher detacher(options, file, supervisor, tree);
    try {
        naming_the_process(pid, [&] { supervisor.serve_during([&] { attach_to_process(plan); }); });
        mention_earlier_children(options, children);
        supervisor.run_attached();
    } catch (const std::exception&) {
        detacher.run(false);
        throw;
    }
    detacher.run(true);
    // Finishing the traces takes a while, for which no process should wait.
    supervisor.refuse_all();
    tree.finish();
    detacher.tell();
    tree.control().answer_stop();
    return {0, context.take_traces()};
}

}  // namespace memreel::collector
