#pragma once

#include <algorithm>

#include "collector/rings/shared_rings.hpp"

namespace memreel::collector {

// The collector's side of the two handshakes by which a thread of the program waits to be looked at.
//
// At a peak. The collector cannot foresee that memory is about to fall, but the thread that frees it can.
//
//   collector   arms the watch with a limit     scans the pages, begins a round   resumes     finishes the
//   round thread             frees that much, asks, waits ................................ goes on
//
// The thread waits only briefly and need not be answered, so it may even be dead by the time of the answer.
//
// At the end, which is exit or exec: the address space is about to vanish.
//
//   thread      counts a request, waits .................................................. exits
//   collector            reads the count, scans the pages, runs a round, answers with that count
//
// The answer is the count that was read before the scan, so a request made during it gets a scan of its own.
// An exec may fail, and then the image goes on. A process that is killed makes no request.
class Pauses {
public:
    explicit Pauses(const SharedRings& rings) : rings_(rings) {}

    bool waits_at_peak() const { return rings_.peak_is_waiting(); }
    // Asks a thread to wait before it gives back about 3% of what is resident.
    void watch_for_peak(uint64_t resident_bytes, uint64_t mean_block_bytes) const {
        const uint64_t limit = std::clamp<uint64_t>(resident_bytes / 32, 256 << 10, UINT32_MAX);
        // A few huge blocks must not make a handful of small frees look like a fall.
        rings_.watch_for_peak(limit, std::min(mean_block_bytes, limit / 64));
    }
    // For snapshots of the peak, which follow the heap and not what is resident. The watch stays on through a
    // pause, or a peak right after it would be missed.
    void watch_heap(uint64_t live_bytes, uint64_t live_blocks, bool resumes) const {
        const uint64_t limit = std::clamp<uint64_t>(live_bytes / 32, 16 << 10, UINT32_MAX);
        if (resumes) rings_.release_peak_waiters(limit);
        rings_.watch_for_peak(limit, std::clamp<uint64_t>(live_bytes / (live_blocks + 1), 64, limit / 8));
    }
    void ignore_peak() const { rings_.watch_for_peak(ring::PeakWatch::kOff, 0); }
    void resume_from_peak() const { rings_.release_peak_waiters(); }

    // Reads the count of requests. Returns whether one is unanswered.
    bool waits_at_end() {
        end_requests_ = rings_.control().samples_requested;
        return end_requests_ != rings_.control().samples_taken;
    }
    // Answers the requests that waits_at_end() last saw.
    void resume_from_end() const { rings_.let_end(end_requests_); }

private:
    const SharedRings& rings_;
    uint32_t end_requests_ = 0;
};

}  // namespace memreel::collector
