#pragma once

#include <future>
#include <set>

#include "collector/image/drain.hpp"
#include "collector/recording_context.hpp"
#include "collector/snapshot/capture.hpp"
#include "collector/snapshot/inherited_heap.hpp"

namespace memreel::collector {

// Takes the snapshots of one image when they are due, and writes them to its trace.
//
//   program     running | stopped, or waiting in its request      | running
//   collector           | drain, list the blocks, scan the memory | build the graph, encode | write
//
// The graph of a large heap is built on a thread of its own, so that the rings are drained meanwhile.
class Snapshotter {
public:
    // Tells a new image's recorder when to ask. Comes before it is given the memory.
    static void configure(ring::Control& control, const RecordOptions& options, StartKind start);

    struct Parts {
        RecordingContext& context;
        SharedRings& rings;
        const Clock& clock;
        ingest::Ingest& ingest;
        CodeMap& code;
        Drain& drain;
        const Process& process;
    };
    // `inherited` is null unless the image is a forked child whose parent's blocks are known.
    Snapshotter(const Parts& parts, std::shared_ptr<const InheritedHeap> inherited);

    // Answers a waiting thread, takes what else is due, and writes what has been built.
    void take_due();
    // A thread waits before it gives memory back.
    void before_fall();
    // For a mark that no thread of the program has made. The result is invalid if marks get no snapshot.
    std::future<SnapshotSummary> at_mark(const std::string& name);
    // Stands in for the one at exit. The result is invalid if that is not wanted.
    std::future<SnapshotSummary> at_detach();
    // Takes one now. The result is ready once it has been written, or has failed.
    std::future<SnapshotSummary> take_awaited(SnapshotTrigger trigger, const std::string& name);
    // Writes the last ones, and why one that was due is missing.
    void finish(const Ending& ending);

    // The trace now has every block from before the attach.
    void count_on_old_blocks() { lacks_old_blocks_ = false; }

    // Whether threads should wait before they give memory back.
    bool watches_peak() const;
    // When take_due() next has something to do by itself.
    std::optional<Ticks> next_due() const;
    // What a child that is forked now inherits. Null by default, as the copy takes time at every fork.
    std::shared_ptr<const InheritedHeap> heap_for_child();

private:
    struct Encoded {
        SnapshotSummary summary;
        std::vector<std::string> parts;
        ingest::Ingest::SitePin sites;  // that the parts name
    };

    void answer_request();
    void take(SnapshotTrigger trigger, uint64_t request = 0, const std::string& name = {});
    bool has_outgrown_peak(uint64_t divisor) const;
    bool knows_all_blocks() const {
        return !lacks_old_blocks_ && (parts_.process.start != StartKind::kFork || inherited_);
    }
    void refuse_if_dear() const;
    HeapLayout list_heap();
    void collect_built(bool waits);
    void write(Encoded snapshot);
    void fail(SnapshotTrigger trigger, const std::string& reason);
    void settle_awaited(const SnapshotSummary& summary);

    Parts parts_;
    const SnapshotOptions& options_;
    std::shared_ptr<const InheritedHeap> inherited_;
    std::vector<SiteId> inherited_sites_;
    ingest::Ingest::SitePin inherited_pin_;
    std::shared_ptr<const InheritedHeap> for_children_;
    uint64_t events_at_last_fork_ = 0;
    RestartedWaits waits_;
    std::future<Encoded> building_;
    std::optional<std::promise<SnapshotSummary>> awaited_;  // of the one that is being taken or built
    bool has_taken_awaited_ = false;
    std::optional<Encoded> largest_;  // of the peak; kept back, as a larger one may follow
    uint64_t peak_bytes_ = 0;
    uint64_t needless_pauses_ = 0;
    Ticks last_periodic_ = 0;
    bool has_seen_end_ = false;
    bool lacks_old_blocks_ = parts_.context.is_attached(parts_.process);  // those from before an attach
    std::set<std::string> failures_;
};

}  // namespace memreel::collector
