#include "collector/residency/residency_monitor.hpp"

#include <algorithm>
#include <ctime>

namespace memreel::collector {
namespace {

// Costs are processor time: on a busy machine, the time on the wall is mostly spent waiting for a processor.
Ticks thread_time() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

}  // namespace

ResidencyMonitor::ResidencyMonitor(ingest::Ingest& ingest, PageScanner pages)
    : ingest_(ingest), pages_(std::move(pages)) {}

void ResidencyMonitor::read_level(Ticks now) {
    // A turn may come a little early, so half the polling period counts as a whole one.
    if (!pages_ || now < resident_.time + Ticks{500} * ScanSchedule::poll_milliseconds(now)) return;
    resident_ = {now, pages_->resident_bytes()};
    if (resident_.bytes != 0) levels_.add(resident_);
}

std::optional<ResidencyMonitor::Scan> ResidencyMonitor::scan() {
    if (!pages_) return std::nullopt;
    try {
        const Ticks began = thread_time();
        // Read first, so that a scan that succeeds shows that this was still the same image.
        Scan scan{.most_resident_bytes = pages_->most_resident_bytes()};
        scan.mappings = pages_->scan();
        scan.cost = thread_time() - began;
        if (!scan.mappings.empty()) return scan;
    } catch (const PageScanner::Refused& refusal) {
        ingest_.write_caveat(fmt::format("Resident memory was not sampled: {}.", refusal.what()));
        pages_.reset();
    }
    return std::nullopt;
}

void ResidencyMonitor::write(const Scan& scan, Ticks now, const Landmarks& landmarks,
                             const RecorderMemory& recorder) {
    const Ticks began = thread_time();
    const ResidencySummary summary =
        ingest_.write_residency(now, classify(scan.mappings, landmarks, recorder), scan.most_resident_bytes);
    levels_.scanned(summary);
    peak_bytes_ = std::max(peak_bytes_.value_or(0), summary.program_bytes());
    resident_ = {summary.time, summary.resident_bytes};
    schedule_.taken(state(now), scan.cost + thread_time() - began);
}

}  // namespace memreel::collector
