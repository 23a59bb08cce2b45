#pragma once

#include "model/snapshot.hpp"
#include "store/trace.hpp"

namespace memreel::store {

using SnapshotRef = Indexed<SnapshotSummary>;

struct SnapshotList {
    // In order of time. Of those at the peak, only the largest.
    std::vector<SnapshotRef> taken;
    // Those that were due, each with its `failure`. A trace that was not made by `record`, or that is
    // older than snapshots, has none of either kind.
    std::vector<SnapshotSummary> failed;
};

// Reads summaries only.
SnapshotList list_snapshots(const Trace& trace);
Snapshot read_snapshot(const Trace& trace, const SnapshotRef& snapshot);

}  // namespace memreel::store
