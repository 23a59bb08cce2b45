#include "collector/recording_context.hpp"

#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/format.hpp"
#include "collector/image/child_caveats.hpp"
#include "collector/launch/unrecordable.hpp"
#include "collector/machine.hpp"

namespace memreel::collector {
namespace {

constexpr size_t kMaxWarnings = 20;
// No stack can be retired while a thread has an id for it. A thread with more stacks sends some of them
// again.
constexpr uint32_t kStackIdsWhenKeeping = 1 << 15;

uint64_t random_word() {
    std::random_device random;
    return uint64_t{random()} << 32 | random();
}

std::vector<std::pair<std::string, std::string>> properties_of(const RecordOptions& options) {
    const auto& [time, bytes] = options.keep;
    if (!options.keep.any()) return {};
    return {{std::string(kKeepProperty),
             fmt::format("the latest {}{}{}", time ? format_seconds(static_cast<double>(*time) / 1e6) : "",
                         time && bytes ? " or " : "", bytes ? format_bytes(*bytes) : "")}};
}

}  // namespace

RecordingContext::RecordingContext(const RecordOptions& record_options, Destination& trace_destination,
                                   const std::string& recorder_path)
    : options(record_options),
      destination(trace_destination),
      recorder(recorder_path),
      recorder_file(std::filesystem::weakly_canonical(recorder_path)),
      ring_options{.use_counter = counter_is_reliable(),
                   .free_stacks = options.free_stacks,
                   .check_unwinder = options.check_unwinder,
                   .sample_gap = options.sample_gap,
                   .sample_seed = options.sample_seed.value_or(random_word()),
                   .max_stack_ids = options.keep.any() ? kStackIdsWhenKeeping : ring::kMaxStackId,
                   .mono = options.mono,
                   .python = options.python,
                   .check_python = options.check_python},
      id(random_word()) {}

Process RecordingContext::new_process(Clock::Instant begins) const {
    const auto unix_time = std::chrono::system_clock::now() - (std::chrono::steady_clock::now() - begins);
    return {.start_unix_microseconds = microseconds_in(unix_time.time_since_epoch()),
            .recording = id,
            .start_ticks = microseconds_in(begins - start),
            .sample_gap = options.sample_gap,
            .free_stacks = options.free_stacks,
            .properties = properties_of(options),
            .processor = std::string(kProcessor),
            .page_size = page_size()};
}

std::string RecordingContext::why_not_recorded(const std::string& path, ring::SkipReason skip_reason) {
    // The path may be in another root folder. RecorderLoans looks there, and reports what it finds.
    if (skip_reason == ring::SkipReason::kRecorderUnreadable) return {};
    const std::lock_guard lock(mutex_);
    const auto [known, is_new] = unrecordable_.try_emplace({path, skip_reason});
    if (!is_new) return known->second;
    const std::optional<Unrecordable> reason =
        skip_reason == ring::SkipReason::kNone ? why_unrecordable(path, options.attach_pid.value_or(getpid()))
                                               : cut_off(path);
    if (reason) known->second = reason->message;
    return known->second;
}

void RecordingContext::warn_once(const std::string& text) {
    std::unique_lock lock(mutex_);
    if (warnings_.size() > kMaxWarnings || !warnings_.insert(text).second) return;
    const bool is_last = warnings_.size() > kMaxWarnings;
    lock.unlock();
    options.warn(is_last ? "more was not recorded than can be listed here; `memreel check` has the rest"
                         : text);
}

void RecordingContext::report(const UnrecordedProcess& process, Lineage* relative) {
    for (; relative != nullptr; relative = relative->parent()) {
        if (relative->report(process)) return;
    }
    if (process.kind == UnrecordedProcess::Kind::kNotConnected) return;
    if (process.kind == UnrecordedProcess::Kind::kLacksRecorder &&
        !why_not_recorded(process.program, {}).empty())
        return warn_once(why_not_recorded(process.program, {}));
    warn_once(describe(process));
    const std::lock_guard lock(mutex_);
    unreported_.insert(describe(process));
}

std::set<std::string> RecordingContext::take_unreported() {
    const std::lock_guard lock(mutex_);
    return std::exchange(unreported_, {});
}

void RecordingContext::add_trace(RecordedTrace trace) {
    const std::lock_guard lock(mutex_);
    traces_.push_back(std::move(trace));
}

std::vector<RecordedTrace> RecordingContext::take_traces() {
    const std::lock_guard lock(mutex_);
    return std::exchange(traces_, {});
}

}  // namespace memreel::collector
