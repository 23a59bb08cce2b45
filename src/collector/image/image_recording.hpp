#pragma once

#include "collector/allocators/image_allocators.hpp"
#include "collector/control/image_requests.hpp"
#include "collector/image/child_caveats.hpp"
#include "collector/image/drain.hpp"
#include "collector/image/pauses.hpp"
#include "collector/image/spike_guard.hpp"
#include "collector/image/turn_schedule.hpp"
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
                   Process& process, Access access, std::optional<ForkPoint> inherited, Lineage& lineage);

    // Takes all that is published now, scans the pages if that is due, and answers a paused program.
    void take_turn();
    // The result is that of Snapshotter::at_mark.
    std::future<SnapshotSummary> mark(const std::string& name);
    // Makes the mark or the snapshot, after all that the program has done so far.
    Receipt serve(const ControlRequest& request);
    // Returns once a query sees all that has been written.
    void publish(Ticks turn_began);
    // After an attach, while all threads are stopped outside the allocator. Throws an Error that says why
    // not.
    void list_old_blocks(AttachedProcess process);
    // The result is that of Snapshotter::at_detach.
    // Takes the last residency sample and the snapshot, which the exit would have had.
    std::future<SnapshotSummary> prepare_detach();
    void write_caveat(const std::string& text) { ingest_.write_caveat(text); }
    ImageAllocators& allocators() { return allocators_; }
    // Does what can wait until the program has been served. Returns the time until the next turn.
    Ticks end_turn(Ticks turn_began);
    // Takes the last records, lets the program go, and writes the ending. See Image::end for `child_faults`.
    void end(Ending& ending, uint64_t child_faults = 0);
    // After end(): writes the symbols that have arrived, and returns whether the trace can be finished.
    bool has_all_symbols() { return code_.update_symbols(); }

    size_t named_frames() const { return code_.named_frames(); }
    bool has_lost_sight() const { return residency_.has_lost_sight(); }
    // The trace has reached its size limit, and takes no more.
    bool is_full() const { return drain_.is_full(); }
    std::optional<uint64_t> peak_resident_bytes() const { return residency_.peak_bytes(); }
    const PythonCheck& python_check() const { return drain_.translator().python_check(); }

private:
    void answer_code_request();
    void save_spike();
    void scan_and_resume(ResidencyMonitor::Occasion occasion);
    void count_marks();
    void publish_fork(uint64_t serial, ForkPoint point);
    void retitle(std::vector<std::string> title);
    bool flush_if_due();
    void write_last_caveats();

    RecordingContext& context_;
    SharedRings& rings_;
    Clock& clock_;
    ingest::Ingest& ingest_;
    Process& process_;
    Lineage& lineage_;
    ChildCaveats children_;
    std::shared_ptr<const InheritedHeap> inherited_heap_;
    CodeMap code_;
    ImageAllocators allocators_;
    Drain drain_;
    Pauses pauses_;
    SpikeGuard spikes_;
    ResidencyMonitor residency_;
    Snapshotter snapshots_;
    uint64_t signalled_marks_ = 0;
    TurnSchedule schedule_;
    Ticks progress_ = 0;  // in the file's progress mark
};

}  // namespace memreel::collector
