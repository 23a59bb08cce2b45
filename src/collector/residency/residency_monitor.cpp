#include "collector/residency/residency_monitor.hpp"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <ctime>

#include "base/background.hpp"
#include "collector/residency/libc_mappings.hpp"

namespace memreel::collector {
namespace {

// For a process that is both younger and smaller, the states of its pages are not worth their time.
constexpr Ticks kMinAgeForStates = 20'000;
constexpr uint64_t kMinBytesForStates = 16 << 20;

// The rings of a busy program last about this long without being drained.
constexpr Ticks kMaxUndrained = 1'500;
constexpr std::chrono::microseconds kDrainPeriod{500};
// The kernel reads the states in one piece, and a program that maps memory or moves its break waits for that.
constexpr Ticks kMaxStatesCost = 6'000;
// Below this, costs have little to do with the size.
constexpr uint64_t kMinBytesForRates = 64 << 20;

Ticks cost_at(Ticks rate, uint64_t bytes) { return rate * (bytes >> 20) / 1024; }

void measure_rate(Ticks& rate, Ticks cost, uint64_t bytes) {
    if (cost != 0 && bytes >= kMinBytesForRates) rate = cost * 1024 / (bytes >> 20);
}

// Costs are processor time: on a busy machine, the time on the wall is mostly spent waiting for a processor.
Ticks thread_time() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

// The program shares its rings with the collector, and the recorder's code with its relatives.
std::optional<PageStates> programs_states(const ResidencyMonitor::Scan& scan,
                                          const RecorderMemory& recorder) {
    std::optional<PageStates> states = scan.states;
    for (const ScannedMapping& mapping : scan.mappings) {
        if (states &&
            (is_recorders_shared_memory(mapping) || (mapping.name == recorder.library && !mapping.writable)))
            states->shared_bytes -= std::min(states->shared_bytes, mapping.bytes);
    }
    return states;
}

}  // namespace

ResidencyMonitor::ResidencyMonitor(ingest::Ingest& ingest, PageScanner pages, ScanSchedule schedule,
                                   bool is_attached)
    : ingest_(ingest), pages_(std::move(pages)), schedule_(schedule) {
    if (!is_attached) earlier_peak_ = 0;
}

void ResidencyMonitor::read_level(Ticks now) {
    // A turn may come a little early, so half the polling period counts as a whole one.
    if (!pages_ || now < resident_.time + Ticks{500} * ScanSchedule::poll_milliseconds(now)) return;
    resident_ = {now, pages_->resident_bytes()};
    if (resident_.bytes != 0) levels_.add(resident_);
    highest_level_ = std::max(highest_level_, resident_.bytes);
}

// The kernel's high-water mark covers the whole life of a process. After an attach it therefore says nothing
// about the recording until it rises, and the highest level stands in for it.
uint64_t ResidencyMonitor::read_recorded_peak() {
    const uint64_t high_water = pages_->most_resident_bytes();
    if (!earlier_peak_) earlier_peak_ = high_water;
    return high_water > *earlier_peak_ ? high_water : highest_level_;
}

std::optional<ResidencyMonitor::Scan> ResidencyMonitor::scan(Occasion occasion,
                                                             const std::function<void()>& meanwhile) {
    if (!pages_) return std::nullopt;
    try {
        const Ticks states_cost = cost_at(states_rate_, resident_.bytes);
        // Read first, so that a scan that succeeds shows that this was still the same image.
        Scan scan{.most_resident_bytes = read_recorded_peak(),
                  .step = ingest_.next_step(),
                  .lacks_states = occasion == Occasion::kAwaited || states_cost <= kMaxStatesCost};
        const bool is_long =
            occasion != Occasion::kPeak && cost_at(scan_rate_, resident_.bytes) + states_cost > kMaxUndrained;
        const BackgroundTask task([&] {
            // The sample is dated by the end of all this, so the pages come last.
            if (is_long && scan.lacks_states) add_states(scan);
            const Ticks began = thread_time();
            scan.mappings = pages_->scan();
            scan.cost = thread_time() - began;
        });
        if (is_long && task.offer()) {
            const absl::Cleanup outlast = [&] {
                while (!task.is_done_within(kDrainPeriod)) continue;
            };
            while (!task.is_done_within(kDrainPeriod)) meanwhile();
        }
        task.wait();
        if (!scan.mappings.empty()) return scan;
    } catch (const PageScanner::Refused& refusal) {
        ingest_.write_caveat(fmt::format("Resident memory was not sampled: {}.", refusal.what()));
        pages_.reset();
    }
    return std::nullopt;
}

void ResidencyMonitor::read_states(Scan& scan, Ticks now) {
    if (scan.lacks_states && (now >= kMinAgeForStates || scan.most_resident_bytes >= kMinBytesForStates))
        add_states(scan);
}

void ResidencyMonitor::add_states(Scan& scan) {
    scan.lacks_states = false;
    const Ticks began = thread_time();
    scan.states = pages_->page_states();
    scan.states_cost = thread_time() - began;
}

void ResidencyMonitor::write(const Scan& scan, Ticks now, const Landmarks& landmarks,
                             const RecorderMemory& recorder) {
    const Ticks began = thread_time();
    end_unmapped_stacks(ingest_, scan.mappings, scan.step, now);
    const ResidencySummary summary =
        ingest_.write_residency(now, classify(scan.mappings, landmarks, recorder), scan.most_resident_bytes,
                                programs_states(scan, recorder));
    levels_.scanned(summary);
    peak_bytes_ = std::max(peak_bytes_.value_or(0), summary.program_bytes());
    resident_ = {summary.time, summary.resident_bytes};
    measure_rate(scan_rate_, scan.cost, summary.resident_bytes);
    measure_rate(states_rate_, scan.states_cost, summary.resident_bytes);
    schedule_.taken(state(now), scan.cost + thread_time() - began, scan.states_cost);
}

}  // namespace memreel::collector
