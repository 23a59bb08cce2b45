#pragma once

#include <set>

#include "collector/image/drain.hpp"
#include "collector/image/fork_points.hpp"
#include "collector/image/pauses.hpp"
#include "collector/recording_context.hpp"
#include "collector/residency/residency_monitor.hpp"
#include "collector/snapshot/snapshotter.hpp"

namespace memreel::collector {

// Fills the trace of one image. It decides, turn by turn, when the rings are drained, when the pages are
// scanned and when a paused program goes on; Drain, ResidencyMonitor and Pauses do those things.
class ImageRecording {
public:
    // What is opened in /proc while the process waits for its rings, and so is sure to be there.
    struct Access {
        CodeMap::Source code;
        PageScanner pages;
    };

    ImageRecording(RecordingContext& context, SharedRings& rings, Clock& clock, ingest::Ingest& ingest,
                   Process& process, Access access, std::optional<ForkPoint> inherited,
                   ForkPoints& fork_points);

    // Takes all that is published now, scans the pages if that is due, and answers a paused program.
    void take_turn();
    void mark(const std::string& name);
    // Does what can wait until the program has been served. Returns the milliseconds until the next turn.
    int end_turn();
    // Takes the last records, lets the program go, and completes the trace. Returns its size.
    uint64_t finish(Ending& ending);

    // The trace has reached its size limit, and takes no more.
    bool is_full() const { return drain_.is_full(); }
    std::optional<uint64_t> peak_resident_bytes() const { return residency_.peak_bytes(); }

private:
    void scan_and_resume();
    void count_marks();
    void publish_fork(uint64_t serial, ForkPoint point);
    void retitle(std::vector<std::string> title);
    void note_program(const std::string& path, ring::SkipReason skip_reason);
    void write_last_caveats();

    RecordingContext& context_;
    SharedRings& rings_;
    Clock& clock_;
    ingest::Ingest& ingest_;
    Process& process_;
    ForkPoints& fork_points_;
    std::shared_ptr<const InheritedHeap> inherited_heap_;
    CodeMap code_;
    Drain drain_;
    Pauses pauses_;
    ResidencyMonitor residency_;
    Snapshotter snapshots_;
    uint64_t signalled_marks_ = 0;
    std::set<std::string> unrecordable_;  // the programs that already have a caveat in this trace
};

}  // namespace memreel::collector
