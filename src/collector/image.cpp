#include "collector/image.hpp"

#include <absl/cleanup/cleanup.h>

#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "collector/drain.hpp"
#include "collector/proc.hpp"
#include "collector/unrecordable.hpp"

namespace memreel {
namespace {

constexpr int kIdleMilliseconds = 50;
// A reader of a growing trace is never further behind than this.
constexpr Ticks kLongestOpenChunk = 1'000'000;

void write_losses(TraceWriter& writer, const ring::Control& control, bool follows_children) {
    if (const uint64_t lost = control.lost_children; lost != 0 && follows_children) {
        writer.write_caveat(
            fmt::format("Forked children that could not reach the collector were not recorded: {}. A sandbox "
                        "may be the cause.",
                        lost));
    }
}

}  // namespace

std::string RecordingContext::obstacle_to(const std::string& path) {
    const std::lock_guard lock(obstacles_mutex);
    const auto [known, is_new] = obstacles.try_emplace(path);
    if (!is_new) return known->second;
    if (const std::optional<Obstacle> obstacle = find_obstacle(path))
        options.warn(known->second = obstacle->message);
    return known->second;
}

Process RecordingContext::new_process(Clock::Instant begins) const {
    const auto unix_time = std::chrono::system_clock::now() - (std::chrono::steady_clock::now() - begins);
    return {.start_unix_microseconds = microseconds_in(unix_time.time_since_epoch()),
            .recording = id,
            .start_ticks = microseconds_in(begins - start),
            .free_stacks = options.free_stacks};
}

Image::Image(RecordingContext& context, Origin origin)
    : context_(context),
      origin_(std::move(origin)),
      rings_(origin_.id, context.ring_options),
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

void Image::collect() {
    // The process waits for its memory, so it is still there to be looked at.
    const uint32_t pid = origin_.greeting.pid;
    Clock clock(context_.ring_options.use_tsc, start_);
    Process process = context_.new_process(start_);
    process.command = command_of(pid);
    process.executable = executable_of(pid);
    CodeMap::Source source{pid, process.executable, open_proc(pid, "exe"), context_.recorder};
    rings_.claim();
    send_memory(std::exchange(origin_.connection, {}).get(), rings_.descriptor());

    process.pid = pid;
    process.parent_pid = origin_.parent_pid;
    process.start = origin_.start;
    std::optional<ForkPoint> inherited;
    if (origin_.greeting.hello.forked_from != 0) inherited.emplace();
    if (const std::shared_ptr<Ancestor> ancestor = std::move(origin_.ancestor)) {
        process.parent_trace = std::filesystem::path(ancestor->trace_name.get()).filename().string();
        if (inherited) inherited = ancestor->fork_points.take(origin_.greeting.hello.fork_serial);
        if (inherited) process.parent_events = inherited->events;
    }

    Destination::Output output = context_.destination.open(process);
    as_ancestor_->name_promise.set_value(output.name);
    RecordedTrace& result = result_.emplace(RecordedTrace{output.name, process});
    Ingest ingest(std::move(output.sink), process);
    TraceWriter& writer = ingest.writer();
    const absl::Cleanup keep_figures = [&] {
        result.peak_bytes = writer.peak_bytes();
        result.events = writer.events();
    };

    CodeMap code(ingest, context_.symbolizer, std::move(source));
    std::set<std::string> obstacles;
    const Translator::Listener listener{
        .forked = [&](uint64_t serial,
                      ForkPoint point) { as_ancestor_->fork_points.publish(serial, std::move(point)); },
        .runs_program =
            [&](const std::string& path) {
                if (!context_.options.follow_children) return;
                const std::string obstacle = context_.obstacle_to(path);
                if (!obstacle.empty() && obstacles.insert(path).second) writer.write_caveat(obstacle);
            },
    };
    Drain drain(rings_, clock, ingest, code, std::move(inherited), listener);

    std::optional<Ending> ending;
    while (true) {
        rings_.silence_doorbell();
        std::vector<std::string> marks;
        {
            const std::lock_guard lock(mutex_);
            marks.swap(marks_);
            ending = ending_;
        }
        drain.round();
        for (std::string& name : marks) {
            ingest.at(clock.now(), ThreadId::kUnknown);
            ingest.note({.kind = NoteKind::kMark, .text = std::move(name)});
        }
        if (ending) break;
        code.update_symbols();
        if (writer.open_since().value_or(clock.now()) + kLongestOpenChunk < clock.now()) ingest.flush();
        rings_.sleep(kIdleMilliseconds);
    }

    const ring::Control& control = rings_.control();
    rings_.stop();
    as_ancestor_->fork_points.close();
    code.update_symbols();
    ending->lost_events = control.lost_events;
    ending->stalled = control.stalled_nanoseconds / 1000;
    result.stacks_compared = control.stacks_compared;
    result.stacks_different = control.stacks_different;
    write_losses(writer, control, context_.options.follow_children);
    ingest.end(*ending);
    code.finish_symbols();
    result.trace_bytes = writer.finish();
    result.complete = ending->kind != EndKind::kStopped && ending->lost_events == 0;
}

}  // namespace memreel
