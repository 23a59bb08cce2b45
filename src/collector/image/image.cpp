#include "collector/image/image.hpp"

#include <absl/cleanup/cleanup.h>

#include <filesystem>

#include "base/error.hpp"
#include "collector/image/image_recording.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {

Image::Image(RecordingContext& context, Origin origin)
    : context_(context),
      origin_(std::move(origin)),
      rings_(context.doorbell, origin_.id, context.ring_options),
      as_ancestor_(std::make_shared<Ancestor>(origin_.id)),
      thread_([this] { run(); }) {}

Image::~Image() {
    end(EndKind::kStopped);
    if (thread_.joinable()) thread_.join();
}

void Image::mark(std::string name) {
    const std::lock_guard lock(mutex_);
    marks_.push_back(std::move(name));
    rings_.ring_doorbell();
}

void Image::end(EndKind kind, uint32_t status) {
    const std::lock_guard lock(mutex_);
    if (!ending_) ending_ = {kind, status, microseconds_in(std::chrono::steady_clock::now() - start_)};
    rings_.ring_doorbell();
}

std::optional<RecordedTrace> Image::result() {
    thread_.join();
    return std::move(result_);
}

void Image::run() {
    try {
        collect();
    } catch (const std::exception& error) {
        rings_.stop();
        context_.options.warn(
            fmt::format("process {} runs on unrecorded: {}", origin_.greeting.pid, error.what()));
    }
    if (!result_) as_ancestor_->name_promise.set_value("");
    as_ancestor_->fork_points.close();
    finished_ = true;
}

std::optional<ForkPoint> Image::link_to_ancestor(Process& process) {
    std::optional<ForkPoint> inherited;
    if (origin_.greeting.hello.forked_from != 0) inherited.emplace();
    const std::shared_ptr<Ancestor> ancestor = std::move(origin_.ancestor);
    if (ancestor == nullptr) return inherited;
    process.parent_trace = std::filesystem::path(ancestor->trace_name.get()).filename().string();
    if (inherited) {
        inherited = ancestor->fork_points.take(origin_.greeting.hello.fork_serial);
        process.parent_events = inherited->events;
        process.inherited_bytes = inherited->live_bytes;
    }
    return inherited;
}

void Image::collect() {
    const uint32_t pid = origin_.greeting.pid;
    Clock clock(context_.ring_options.use_tsc, start_);
    Process process = context_.new_process(start_);
    process.image = origin_.id;
    process.parent_image = origin_.ancestor != nullptr ? origin_.ancestor->image : 0;
    process.pid = pid;
    process.parent_pid = origin_.parent_pid;
    process.start = origin_.start;
    process.command = process.start == StartKind::kFork ? title_of(pid) : command_of(pid);
    process.executable = executable_of(pid);
    ImageRecording::Access access{{pid, process.executable, open_proc(pid, "exe"), context_.recorder},
                                  PageScanner(pid)};
    Snapshotter::configure(rings_.control(), context_.options, origin_.start);
    rings_.hand_over(std::exchange(origin_.connection, {}).get(), origin_.greeting.hello.version);

    std::optional<ForkPoint> inherited = link_to_ancestor(process);
    Destination::Output output = context_.destination.open(process);
    as_ancestor_->name_promise.set_value(output.name);
    RecordedTrace& result = result_.emplace(RecordedTrace{output.name, process});
    ingest::Ingest ingest(std::move(output.sink), process,
                          {.max_bytes = context_.options.max_bytes.value_or(UINT64_MAX)});
    const absl::Cleanup keep_figures = [&] {
        result.peak_bytes = ingest.peak_bytes();
        result.events = ingest.events();
        result.stacks_compared = rings_.control().stacks_compared;
        result.stacks_different = rings_.control().stacks_different;
    };

    ImageRecording recording(context_, rings_, clock, ingest, result.process, std::move(access),
                             std::move(inherited), as_ancestor_->fork_points);
    Ending ending = follow(recording);
    ending.images = context_.images;
    ending.children = as_ancestor_->children;
    result.peak_resident_bytes = recording.peak_resident_bytes();
    result.trace_bytes = recording.finish(ending);
    result.complete = ending.kind != EndKind::kStopped && ending.lost_events == 0;
}

Ending Image::follow(ImageRecording& recording) {
    while (true) {
        rings_.silence_doorbell();
        const bool has_left = rings_.has_left();
        std::unique_lock lock(mutex_);
        std::vector<std::string> marks = std::exchange(marks_, {});
        const std::optional<Ending> ending = ending_;
        lock.unlock();
        recording.take_turn();
        for (const std::string& name : marks) recording.mark(name);
        if (recording.is_full() || has_left) return {EndKind::kStopped};
        if (ending) return *ending;
        const int milliseconds = recording.end_turn();
        const uint32_t heard = context_.doorbell.listen();
        if (!rings_.has_rung()) context_.doorbell.sleep(heard, milliseconds);
    }
}

}  // namespace memreel::collector
