#include "collector/image/image_recording.hpp"

#include "base/error.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// A reader of a growing trace is never further behind than this.
constexpr Ticks kMaxOpenChunkAge = 1'000'000;

// Not the time on the wall: on a busy machine that is mostly spent waiting for a processor.
Ticks thread_time() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

}  // namespace

ImageRecording::ImageRecording(RecordingContext& context, SharedRings& rings, Clock& clock, ingest::Ingest& ingest,
                       Process& process, Access access, std::optional<ForkPoint> inherited,
                       ForkPoints& fork_points)
    : context_(context),
      rings_(rings),
      clock_(clock),
      ingest_(ingest),
      process_(process),
      code_(ingest, context.symbolizer, std::move(access.code)),
      translator_(ingest, code_, merger_, clock, std::move(inherited),
                  {[&fork_points](uint64_t serial, ForkPoint point) {
                       fork_points.publish(serial, std::move(point));
                   },
                   std::bind_front(&ImageRecording::note_program, this)}),
      pages_(std::move(access.pages)) {
    if (context.options.max_bytes) size_limit_.emplace(ingest.writer(), *context.options.max_bytes);
}

void ImageRecording::note_program(const std::string& path, ring::SkipReason skip_reason) {
    if (!context_.options.follow_children) return;
    const std::string reason = context_.why_not_recorded(path, skip_reason);
    if (!reason.empty() && unrecordable_.insert(path).second) ingest_.write_caveat(reason);
}

void ImageRecording::drain() {
    start_round();
    finish_round();
}

void ImageRecording::start_round() {
    if (full_) return;
    // In this order: a ring is counted before its first ticket is taken.
    const ring::Word limit = rings_.control().ticket.load(std::memory_order_acquire);
    const size_t in_use = rings_.control().rings.load(std::memory_order_acquire);
    while (merger_.rings() < in_use) {
        const size_t bytes = rings_.geometry().ring_bytes(merger_.rings());
        merger_.add_ring(rings_.map_ring(), bytes);
    }
    merger_.start_round(limit);
    clock_.synchronise();
}

void ImageRecording::finish_round() {
    while (!full_ && !(full_ = size_limit_ && size_limit_->reached())) {
        const std::span<const RecordView> batch = merger_.next_batch();
        if (batch.empty()) return;
        translator_.translate(batch);
    }
}

ScanSchedule::State ImageRecording::state() const {
    const store::TraceWriter& writer = ingest_.writer();
    return {clock_.now(), writer.next_step(), writer.live_bytes(), resident_.bytes,
            translator_.marks() + signalled_marks_};
}

void ImageRecording::run_once() {
    const ring::Control& control = rings_.control();
    const uint32_t requested = control.samples_requested;
    const bool is_last = requested != control.samples_taken;
    if (!is_last && !rings_.peak_is_waiting()) {
        drain();
        read_level();
    }
    if (is_last || rings_.peak_is_waiting() || schedule_.due(state())) {
        if (pages_) sample(requested);
        rings_.release_peak_waiters();
    }
    if (!is_last) return;
    rings_.let_end(requested);
    drain();
}

void ImageRecording::read_level() {
    const Ticks now = clock_.now();
    // Half the period, or a wake-up just before its end would double it.
    if (!pages_ || now < resident_.time + Ticks{500} * ScanSchedule::poll_milliseconds(now)) return;
    resident_ = {now, pages_->resident_bytes()};
    if (resident_.bytes != 0) levels_.add(resident_);
}

// The records are read after the pages, so whatever the scan found has its allocation in the trace.
void ImageRecording::sample(uint32_t request) {
    try {
        const Ticks began = thread_time();
        // First, so that a scan that succeeds shows that this was still the same image.
        const uint64_t most_resident = pages_->most_resident_bytes();
        std::vector<std::string> title;
        if (process_.start == StartKind::kFork) title = title_of(process_.pid);
        const std::vector<ScannedMapping> mappings = pages_->scan();
        Ticks cost = thread_time() - began;
        if (mappings.empty()) return;
        start_round();
        rings_.release_peak_waiters();
        finish_round();
        rings_.let_end(request);
        if (full_) return;
        const Ticks resumed = thread_time();
        const ResidencySummary summary = ingest_.write_residency(
            clock_.now(),
            classify(mappings, translator_.landmarks(), {context_.recorder_file, rings_.private_areas()}),
            most_resident);
        cost += thread_time() - resumed;
        levels_.sampled(summary);
        peak_resident_bytes_ = std::max(peak_resident_bytes_.value_or(0), summary.program_bytes());
        resident_ = {summary.time, summary.resident_bytes};
        schedule_.taken(state(), cost);
        retitle(std::move(title));
    } catch (const PageScanner::Refused& refusal) {
        ingest_.write_caveat(fmt::format("Resident memory was not sampled: {}.", refusal.what()));
        pages_.reset();
    }
}

// The workers of a server differ in nothing but the titles that they take.
void ImageRecording::retitle(std::vector<std::string> title) {
    if (title.empty() || title == process_.command) return;
    process_.command = std::move(title);
    ingest_.write_process(process_);
}

void ImageRecording::mark(std::string name) {
    ingest_.at(clock_.now(), ThreadId::kUnknown);
    ingest_.note({.kind = NoteKind::kMark, .text = std::move(name)});
    ++signalled_marks_;
    rings_.ring_doorbell();
}

void ImageRecording::watch_for_peak() {
    // A sampled recording sees too few frees, and never pauses the program.
    if (!pages_ || context_.ring_options.sample_gap != 0 || !schedule_.wants_peak(state()))
        return rings_.watch_for_peak(ring::PeakWatch::kOff, 0);
    const uint64_t limit = std::clamp<uint64_t>(resident_.bytes / 32, 256 << 10, UINT32_MAX);
    const uint64_t mean = ingest_.live_bytes() / (ingest_.live_blocks() + 1);
    // A few huge blocks must not make a handful of small frees look like a fall.
    rings_.watch_for_peak(limit, std::min(mean, limit / 64));
}

void ImageRecording::rest() {
    code_.update_symbols();
    const Ticks now = clock_.now();
    if (ingest_.open_since().value_or(now) + kMaxOpenChunkAge < now) ingest_.flush();
    if (levels_.waiting_since().value_or(now) + kMaxOpenChunkAge < now)
        ingest_.write_resident_levels(levels_.take());
    rings_.control().wakes_at_mark = pages_ && schedule_.wants_mark(state());
    watch_for_peak();
    rings_.sleep(ScanSchedule::poll_milliseconds(now));
}

uint64_t ImageRecording::finish(Ending& ending) {
    const ring::Control& control = rings_.control();
    rings_.stop();
    code_.update_symbols();
    ending.lost_events = control.lost_events;
    ending.stalled = control.stalled_nanoseconds / 1000;
    if (const int status = control.exit_status; ending.kind == EndKind::kUnknown && status >= 0) {
        ending.kind = EndKind::kExit;
        ending.status = status;
    }
    if (full_) {
        const std::string reason =
            fmt::format("the trace reached its --max-size of {} bytes", *context_.options.max_bytes);
        ingest_.write_caveat("What the program did later is missing: " + reason + ".");
        context_.options.warn(reason + "; the program runs on unrecorded");
    } else {
        ingest_.write_resident_levels(levels_.take());
    }
    if (const uint64_t lost = control.lost_children; lost != 0 && context_.options.follow_children) {
        const std::string caveat = fmt::format(
            "Forked children that could not reach the collector were not recorded: {}. A sandbox "
            "may be the cause.",
            lost);
        ingest_.write_caveat(caveat);
        context_.options.warn(caveat);
    }
    translator_.finish(context_.ring_options);
    ingest_.end(ending);
    code_.finish_symbols();
    return ingest_.finish();
}

}  // namespace memreel::collector
