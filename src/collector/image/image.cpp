#include "collector/image/image.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "collector/proc.hpp"
#include "collector/tree/stray_finder.hpp"

namespace memreel::collector {
namespace {

// For a turn that waits for a relative or for symbols, either of which wakes the image.
constexpr WorkerPool::Instant kWhenWoken = WorkerPool::Instant::max();

}  // namespace

Image::Image(RecordingContext& context, Lineage& lineage, const Origin& origin, int connection)
    : context_(context),
      lineage_(lineage),
      hello_(origin.greeting.hello),
      clock_(context.ring_options.use_counter, start_),
      rings_(context.doorbell, lineage.image(), context.ring_options),
      result_{.process = context.new_process(start_)} {
    const uint32_t pid = origin.greeting.pid;
    Process& process = result_.process;
    process.image = lineage.image();
    process.parent_image = lineage.parent() != nullptr ? lineage.parent()->image() : 0;
    process.pid = pid;
    process.parent_pid = origin.parent_pid;
    process.start = origin.start;
    is_held_ = context.is_attached(process);
    if (is_held_) rings_.set_gate(ring::Gate::kBypassed);
    process.command = process.start == StartKind::kFork ? title_of(pid) : command_of(pid);
    process.executable = executable_of(pid);
    access_.emplace(
        ImageRecording::Access{{pid, process.executable, context.executables.open(pid), context.recorder,
                                [&pool = context.pool, id = lineage.image()] { pool.wake(id); }},
                               PageScanner(pid)});
    if (!origin.keeps_proc_open) access_->pages.close();
    Snapshotter::configure(rings_.control(), context.options, origin.start);
    SpikeGuard::arm_at_start(rings_, context.options.sample_gap == 0);
    rings_.hand_over(connection, hello_.version);
}

Image::~Image() { rings_.stop(); }

void Image::mark(std::string name) {
    const std::lock_guard lock(mutex_);
    mail_.marks.push_back(std::move(name));
    context_.pool.wake(lineage_.image());
}

void Image::post(std::shared_ptr<PendingRequest> request) {
    const std::lock_guard lock(mutex_);
    if (has_last_turn_ended_) return;
    mail_.requests.push_back(std::move(request));
    context_.pool.wake(lineage_.image());
}

void Image::end(EndKind kind, uint32_t status, uint64_t child_faults) {
    const std::lock_guard lock(mutex_);
    if (mail_.ending) return;
    mail_.ending = {kind, status, microseconds_in(std::chrono::steady_clock::now() - start_)};
    mail_.child_faults = child_faults;
    context_.pool.wake(lineage_.image());
}

std::future<void> Image::call(std::function<void(ImageRecording&)> work) {
    std::packaged_task<void(ImageRecording&)> task(std::move(work));
    std::future<void> result = task.get_future();
    const std::lock_guard lock(mutex_);
    if (!has_last_turn_ended_) calls_.push_back(std::move(task));
    context_.pool.wake(lineage_.image());
    return result;
}

void Image::resume() {
    set_gate(ring::Gate::kOpen);
    const std::lock_guard lock(mutex_);
    is_held_ = false;
    context_.pool.wake(lineage_.image());
}

// Returns whether the turn goes on.
bool Image::run_calls() {
    std::unique_lock lock(mutex_);
    auto calls = std::exchange(calls_, {});
    const bool is_held = is_held_ && !mail_.ending;
    lock.unlock();
    for (auto& work : calls) work(*recording_);
    return !is_held;
}

bool Image::has_news() const {
    return ticket_ && rings_.control().ticket.load(std::memory_order_relaxed) != *ticket_;
}

std::optional<WorkerPool::Instant> Image::take_turn() {
    rings_.silence_doorbell();
    std::string failure;
    try {
        if (const std::optional<WorkerPool::Instant> next = advance()) return next;
    } catch (const std::exception& error) {
        failure = error.what();
        give_up(failure);
    }
    keep_result(failure);
    return std::nullopt;
}

std::optional<WorkerPool::Instant> Image::advance() {
    if (recording_ == nullptr && !open_trace()) return kWhenWoken;
    if (!ending_) {
        if (!run_calls()) return kWhenWoken;
        if (const std::optional<WorkerPool::Instant> next = record()) return next;
    }
    if (!recording_->has_all_symbols()) return kWhenWoken;
    result_.trace_bytes = ingest_->finish();
    result_.complete = ending_->kind != EndKind::kStopped && ending_->lost_events == 0;
    return std::nullopt;
}

bool Image::open_trace() {
    Process& process = result_.process;
    std::optional<ForkPoint> inherited;
    // An attach too finds blocks that it has not seen begin.
    if (hello_.forked_from != 0 || context_.is_attached(process)) inherited.emplace();
    if (Lineage* parent = lineage_.parent()) {
        std::optional<Lineage::Inheritance> inheritance =
            parent->inherit(inherited ? hello_.fork_serial : 0, lineage_.image());
        if (!inheritance) return false;
        process.parent_trace = std::filesystem::path(inheritance->trace_name).filename().string();
        process.parent_events = inheritance->fork.events;
        process.inherited_bytes = inheritance->fork.live_bytes;
        if (inherited) inherited = std::move(inheritance->fork);
    }
    // Only now, so that a refused attach leaves an earlier trace alone.
    if (context_.is_attached(process)) context_.destination.begin();
    Destination::Output output = context_.destination.open(process);
    lineage_.set_trace_name(result_.name = output.name);
    ingest_ = std::make_unique<ingest::Ingest>(
        std::move(output.sink), process,
        store::StoreTuning{.max_bytes = context_.options.max_bytes.value_or(UINT64_MAX), .is_live = true},
        store::KeepOptions{context_.options.keep, output.name,
                           std::bind_front(&RecordingContext::warn_once, &context_)});
    recording_ = std::make_unique<ImageRecording>(context_, rings_, clock_, *ingest_, process,
                                                  std::move(*access_), std::move(inherited), lineage_);
    access_.reset();
    return true;
}

// Returns nothing once the last record is read.
std::optional<WorkerPool::Instant> Image::record() {
    // All of these are read before the turn's round, which thus has every record that came before them.
    const Clock::Instant began = std::chrono::steady_clock::now();
    ticket_ = rings_.control().ticket.load(std::memory_order_relaxed);
    const bool has_left = rings_.has_left();
    std::unique_lock lock(mutex_);
    Mail mail{std::exchange(mail_.marks, {}), mail_.ending, mail_.child_faults,
              std::exchange(mail_.requests, {})};
    lock.unlock();

    recording_->take_turn();
    for (const std::string& name : mail.marks) recording_->mark(name);
    for (const std::shared_ptr<PendingRequest>& request : mail.requests)
        requests_.add(request, recording_->serve(request->request()));
    if (recording_->is_full() || has_left) mail.ending = {EndKind::kStopped};
    if (has_left && rings_.is_detached())
        mail.ending = {EndKind::kDetached, 0, microseconds_in(began - start_)};
    if (!mail.ending) {
        check_for_hidden_exec();
        const Ticks wait = recording_->end_turn(microseconds_in(began - start_));
        requests_.answer_ready(recording_->named_frames(),
                               [&] { recording_->publish(microseconds_in(began - start_)); });
        return std::chrono::steady_clock::now() + std::chrono::microseconds(wait);
    }
    ticket_.reset();
    recording_->end(*mail.ending, mail.child_faults);
    ending_ = mail.ending;
    return std::nullopt;
}

// The image's memory is gone, but its process has not ended and no next image has greeted the collector.
void Image::check_for_hidden_exec() {
    if (knows_next_program_ || !recording_->has_lost_sight()) return;
    const std::optional<UnrecordedProcess> next = inspect_program(result_.process.pid);
    if (!next) return;
    knows_next_program_ = true;
    // A next image that has greeted it by now may have overwritten its environment since.
    const std::lock_guard lock(mutex_);
    if (!mail_.ending) lineage_.report(*next);
}

void Image::give_up(const std::string& cause) {
    rings_.stop();
    lineage_.close();
    const Process& process = result_.process;
    if (ingest_ != nullptr || process.start == StartKind::kLaunch) {
        context_.warn_once(fmt::format("process {} runs on unrecorded: {}", process.pid, cause));
    } else {
        context_.report({UnrecordedProcess::Kind::kRefused, process.executable, cause}, lineage_.parent());
    }
    for (const UnrecordedProcess& other : lineage_.take_unrecorded())
        context_.report(other, lineage_.parent());
}

void Image::keep_result(const std::string& failure) {
    result_.has_failed = !failure.empty();
    if (ingest_ != nullptr) {
        result_.peak_bytes = ingest_->peak_bytes();
        result_.events = ingest_->events();
    }
    if (recording_ != nullptr) result_.peak_resident_bytes = recording_->peak_resident_bytes();
    if (recording_ != nullptr) {
        result_.python_stacks_compared = recording_->python_check().compared;
        result_.python_stacks_different = recording_->python_check().different;
    }
    result_.stacks_compared = rings_.control().stacks_compared;
    result_.stacks_different = rings_.control().stacks_different;
    // The main thread keeps this object for as long as the process runs, but the file must close now.
    recording_.reset();
    ingest_.reset();
    access_.reset();
    requests_.answer_all(failure);
    if (!result_.name.empty()) context_.add_trace(std::move(result_));
    const std::lock_guard lock(mutex_);
    has_last_turn_ended_ = true;
    mail_.requests.clear();
    calls_.clear();
}

}  // namespace memreel::collector
