#include "collector/image/image_recording.hpp"

#include "base/error.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

constexpr Ticks kProgressPeriod = 1'000'000;
// Each turn costs tens of microseconds, which counts where so little else is done.
constexpr Ticks kLeastSampledWait = 20'000;
// In a recording with more images than this, the dormant ones close their files in /proc.
constexpr size_t kFewImages = 8;

}  // namespace

ImageRecording::ImageRecording(RecordingContext& context, SharedRings& rings, Clock& clock,
                               ingest::Ingest& ingest, Process& process, Access access,
                               std::optional<ForkPoint> inherited, Lineage& lineage)
    : context_(context),
      rings_(rings),
      clock_(clock),
      ingest_(ingest),
      process_(process),
      lineage_(lineage),
      children_(context, ingest, lineage),
      inherited_heap_(inherited ? inherited->heap : nullptr),
      code_(ingest, context.symbolizer, std::move(access.code)),
      allocators_({context.allocators, rings, context.doorbell.bell().plain_modules, ingest, process,
                   std::bind_front(&RecordingContext::warn_once, &context)},
                  inherited ? inherited->allocators.get() : nullptr),
      drain_(rings, clock, ingest, code_, std::move(inherited),
             {std::bind_front(&ImageRecording::publish_fork, this),
              std::bind_front(&ChildCaveats::runs_program, &children_),
              std::bind_front(&ImageAllocators::answer, &allocators_)},
             context.options.max_bytes),
      pauses_(rings),
      spikes_(rings, context.options.sample_gap == 0),
      residency_(ingest, std::move(access.pages), ScanSchedule(context.options.sample_gap != 0),
                 context.is_attached(process)),
      snapshots_({context, rings, clock, ingest, code_, drain_, process}, std::move(inherited_heap_)) {
    std::vector<std::string> pools;
    for (const PoolSpec& pool : context.options.pools) pools.push_back(pool.heap_name());
    drain_.translator().name_pools(pools);
}

// The round comes after the request is seen, so it has the record that announces the module.
void ImageRecording::answer_code_request() {
    ring::CodeMailbox& mailbox = rings_.control().code;
    if (mailbox.state != ring::CodeMailbox::kAsked) return;
    drain_.run_round();
    const ring::CodeMailbox::Request request = mailbox.request;
    const symbols::FrameTable& table = code_.frame_table_at(request.address);
    if (!table.bytes.empty() && table.bytes.size() <= request.room)
        table.bytes.copy(static_cast<char*>(rings_.file().at(request.offset, request.room)), request.room);
    mailbox.answer = {table.bytes.size(), table.keeps_frame_pointers};
    mailbox.state = ring::CodeMailbox::kIdle;
    wake_futex(&mailbox.state);
}

void ImageRecording::take_turn() {
    answer_code_request();
    const bool at_end = pauses_.waits_at_end();
    // A paused program is scanned first, so that it waits for the scan alone and not for its records too.
    if (!at_end && !pauses_.waits_at_peak()) {
        spikes_.begin_turn();
        drain_.run_round();
        count_marks();
        residency_.read_level(clock_.now());
        save_spike();
    }
    const bool at_peak = pauses_.waits_at_peak();
    const bool for_snapshot = at_peak && snapshots_.watches_peak();
    const bool for_scan = at_peak && (!for_snapshot || residency_.wants_peak(clock_.now()));
    using enum ResidencyMonitor::Occasion;
    if (at_end || for_scan || residency_.scan_is_due(clock_.now()))
        scan_and_resume(at_end ? kAwaited : for_scan ? kPeak : kRoutine);
    // Snapshots come after the scan, as they may make pages resident.
    if (for_snapshot) {
        snapshots_.before_fall();
        pauses_.watch_heap(ingest_.live_bytes(), ingest_.live_blocks(), true);
    }
    snapshots_.take_due();
}

// The collector may be killed together with a program that grows, and then only what is in the file is left.
void ImageRecording::save_spike() {
    if (spikes_.is_rising(clock_.now(), ingest_.live_bytes(), residency_.resident_bytes())) {
        code_.update_symbols();
        ingest_.flush();
        residency_.flush();
        spikes_.expect(ingest_.when_written());
    }
    spikes_.answer();
}

// The round begins after the scan, so whatever the scan found has its allocation in the trace.
void ImageRecording::scan_and_resume(ResidencyMonitor::Occasion occasion) {
    std::vector<std::string> title;
    if (process_.start == StartKind::kFork) title = title_of(process_.pid);
    const uint64_t child_faults =
        children_.needs_child_faults() ? status_of(process_.pid).value_or(ProcessStatus{}).child_faults : 0;
    std::optional<ResidencyMonitor::Scan> scan = residency_.scan(occasion, [&] {
        answer_code_request();
        spikes_.begin_turn();
        drain_.run_round();
        save_spike();
    });
    if (scan) children_.notice_sanitizer(scan->mappings);
    drain_.begin_round();
    if (!snapshots_.watches_peak()) pauses_.resume_from_peak();
    if (scan) residency_.read_states(*scan, clock_.now());
    drain_.finish_round();
    // With no block, a snapshot at exit costs nothing, and answering it first spares the thread a second
    // wait.
    if (ingest_.live_blocks() == 0) snapshots_.take_due();
    pauses_.resume_from_end();
    count_marks();
    if (!scan || drain_.is_full()) return;
    residency_.write(*scan, clock_.now(), drain_.translator().landmarks(),
                     {context_.recorder_file, rings_.private_areas()});
    retitle(std::move(title));
    children_.check_child_faults(child_faults, process_.executable);
}

void ImageRecording::publish_fork(uint64_t serial, ForkPoint point) {
    if (!context_.options.follow_children) return;
    point.heap = snapshots_.heap_for_child();
    point.allocators = allocators_.facts_for_child();
    lineage_.publish_fork(serial, std::move(point));
}

// A trace that has begun anew has no residency sample yet, so a cut is worth a scan as a mark is.
void ImageRecording::count_marks() {
    residency_.count_marks(drain_.translator().marks() + signalled_marks_ + ingest_.cuts());
}

// The workers of a server differ in nothing but the titles that they take.
void ImageRecording::retitle(std::vector<std::string> title) {
    if (title.empty() || title == process_.command) return;
    process_.command = std::move(title);
    ingest_.write_process(process_);
}

std::future<SnapshotSummary> ImageRecording::mark(const std::string& name) {
    ingest_.at(clock_.now(), ThreadId::kUnknown);
    ingest_.note({.kind = NoteKind::kMark, .text = name});
    std::future<SnapshotSummary> snapshot = snapshots_.at_mark(name);
    ++signalled_marks_;
    // The next turn scans the pages for this mark, so it should come at once.
    rings_.ring_doorbell();
    return snapshot;
}

Receipt ImageRecording::serve(const ControlRequest& request) {
    drain_.run_round();
    Receipt receipt{.time = clock_.now()};
    if (request.action == ControlAction::kStop) return receipt;
    if (drain_.is_full()) {
        receipt.failure = "the trace has reached its --max-size";
    } else if (request.action == ControlAction::kMark) {
        receipt.snapshot = mark(request.name);
        count_marks();
        if (residency_.scan_is_due(clock_.now())) scan_and_resume(ResidencyMonitor::Occasion::kAwaited);
    } else if (context_.options.sample_gap != 0) {
        receipt.failure = "a snapshot needs every block, and --sample keeps only some";
    } else {
        receipt.snapshot = snapshots_.take_awaited(SnapshotTrigger::kRequest, request.name);
    }
    receipt.frames = ingest_.definitions().catalog().frames.size();
    return receipt;
}

std::future<SnapshotSummary> ImageRecording::prepare_detach() {
    scan_and_resume(ResidencyMonitor::Occasion::kRoutine);
    return snapshots_.at_detach();
}

void ImageRecording::list_old_blocks(AttachedProcess process) {
    std::ranges::copy(rings_.private_areas(), std::back_inserter(process.recorder_areas));
    const OldHeap old = list_old_heap(process);
    drain_.translator().add_old_heap(old, process.threads);
    if (old.is_complete) snapshots_.count_on_old_blocks();
    for (const std::string& caveat : old.caveats) context_.warn_once(caveat);
}

void ImageRecording::publish(Ticks turn_began) {
    ingest_.flush();
    residency_.flush();
    ingest_.mark_progress(progress_ = turn_began);
    ingest_.confirm();
}

bool ImageRecording::flush_if_due() {
    const std::optional<Ticks> since = ingest_.unflushed_since();
    // Whoever has stopped a process, as a debugger does at a crash, may be about to ask for its last events.
    const auto is_stopped = [&] { return status_of(process_.pid).value_or(ProcessStatus{}).is_stopped(); };
    if (!since || !(schedule_.flush_is_due(*since) || (schedule_.is_quiet() && is_stopped()))) return false;
    ingest_.flush();
    return true;
}

Ticks ImageRecording::end_turn(Ticks turn_began) {
    code_.update_symbols();
    children_.take_reports();
    allocators_.catch_up();
    const Ticks now = clock_.now();
    schedule_.observe(now, ingest_.next_step(), residency_.resident_bytes());
    if (flush_if_due() || turn_began >= progress_ + kProgressPeriod)
        ingest_.mark_progress(progress_ = turn_began);
    if (residency_.unflushed_since().value_or(now) + TurnSchedule::kMaxUnflushedAge < now) residency_.flush();
    const size_t images = context_.pool.size();
    if (schedule_.is_dormant()) {
        ingest_.rest();
        if (images > kFewImages) residency_.close_files();
    }
    rings_.control().wakes_at_mark = residency_.wants_mark(now);
    // A sampled recording sees too few frees, and never pauses the program.
    if (snapshots_.watches_peak()) {
        pauses_.watch_heap(ingest_.live_bytes(), ingest_.live_blocks(), false);
    } else if (context_.options.sample_gap == 0 && residency_.wants_peak(now)) {
        pauses_.watch_for_peak(residency_.resident_bytes(),
                               ingest_.live_bytes() / (ingest_.live_blocks() + 1));
    } else {
        pauses_.ignore_peak();
    }
    // A thread may have rung for a spike during a turn that began with a pause, and so did not look.
    if (spikes_.is_alarmed()) return 0;
    // One slice at a time, so that the rings are drained in between.
    if (ingest_.has_housekeeping()) return ingest_.keep_house(), 0;
    const Ticks due = std::max(snapshots_.next_due().value_or(UINT64_MAX), now);
    const Ticks wait = std::max(schedule_.wait(ingest_.unflushed_rows() != 0, images),
                                context_.options.sample_gap != 0 ? kLeastSampledWait : 0);
    return std::min(wait, due - now);
}

void ImageRecording::end(Ending& ending, uint64_t child_faults) {
    // Whatever the last turn did, only a round that begins after the end is sure to have every record.
    drain_.run_round();
    lineage_.close();
    const ring::Control& control = rings_.control();
    rings_.stop();
    spikes_.stop();
    code_.update_symbols();
    ending.lost_events = control.lost_events;
    ending.stalled = control.stalled_nanoseconds / 1000;
    if (const int status = control.exit_status; ending.kind == EndKind::kUnknown && status >= 0) {
        ending.kind = EndKind::kExit;
        ending.status = status;
    }
    if (drain_.is_full()) {
        ending.kind = EndKind::kStopped;
        ending.time = ending.status = 0;
    } else {
        residency_.flush();
    }
    // The graph of the last snapshot is being built on another thread.
    drain_.translator().flush_pools();
    ingest_.expect_end();
    snapshots_.finish(ending);
    ending.images = context_.images;
    ending.children = lineage_.child_images;
    children_.finish(control.lost_children);
    children_.check_child_faults(child_faults, process_.executable);
    allocators_.finish(ending.children != 0);
    write_last_caveats();
    drain_.translator().finish(context_.ring_options);
    ingest_.end(ending);
    code_.request_last_symbols();
}

void ImageRecording::write_last_caveats() {
    if (drain_.is_full()) {
        const std::string reason =
            fmt::format("the trace reached its --max-size of {} bytes", *context_.options.max_bytes);
        ingest_.write_caveat("What the program did later is missing: " + reason + ".");
        context_.options.warn(reason + "; the program runs on unrecorded");
    }
    for (const std::string& caveat : rings_.caveats()) {
        ingest_.write_caveat(caveat);
        context_.warn_once(caveat);
    }
}

}  // namespace memreel::collector
