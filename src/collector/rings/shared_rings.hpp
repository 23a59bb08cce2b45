#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/rings/doorbell.hpp"
#include "collector/rings/ring_merger.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// The collector's side of the memory that it shares with one process image. ring/shared_memory.hpp
// explains the protocols.
class SharedRings {
public:
    static constexpr size_t kMaxBytes = size_t{64} << 30;

    SharedRings(const Doorbell& doorbell, uint64_t image, const ring::Options& options,
                size_t max_bytes = kMaxBytes);

    // Answers the image's Hello. From then on this holds no descriptor.
    void hand_over(int connection, uint64_t hello_version);

    ring::Control& control() const { return *static_cast<ring::Control*>(file_.first_page()); }
    SharedFile& file() { return file_; }
    // Gives the merger the rings that are new, and starts a round with all that is published.
    void start_round(RingMerger& merger);
    // The memory that the recorder has besides its library and the rings.
    std::vector<Range> private_areas() const;

    // The recorder has ended its session. A round that starts after this is seen is the last with records.
    bool has_left() const { return control().departure != ring::Departure::kNone; }
    // Ends the session from this side, in the same way. Any thread may call it.
    void detach() const;
    void set_gate(ring::Gate gate) const;
    bool is_detached() const { return control().departure == ring::Departure::kDetached; }
    // What the recorder could not record, in sentences for the user.
    std::vector<std::string> caveats() const;
    // Tells the recorder to let the program run alone, and unmaps the rings.
    void stop();

    bool has_rung() const { return control().rung; }
    // Call before looking at the rings.
    // An exchange, to acquire the records of all who have rung: see ring::Bell.
    void silence_doorbell() const { control().rung.exchange(false); }
    // From any thread.
    void ring_doorbell() const;

    // See ring::PeakWatch.
    void watch_for_peak(uint32_t limit, uint32_t usual_block) const;
    bool peak_is_waiting() const { return control().peak.limit == ring::PeakWatch::kAsked; }
    void release_peak_waiters(uint32_t next_limit = ring::PeakWatch::kOff) const;
    // Resumes the threads that wait for a last scan, up to this request.
    void let_end(uint32_t request) const;

    // See ring::SnapshotMailbox. The thread of an accepted request waits until it is answered.
    std::optional<uint64_t> accept_snapshot_request() const;
    void answer_snapshot_request() const;

private:
    const Doorbell& doorbell_;
    SharedFile file_;
    std::vector<ring::RingHeader*> rings_;
};

}  // namespace memreel::collector
