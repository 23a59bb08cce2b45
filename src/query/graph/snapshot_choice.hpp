#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/snapshots.hpp"

namespace memreel::query {

enum class DefaultSnapshot : uint8_t { kLast, kLargest };

struct ChosenSnapshot {
    store::SnapshotRef snapshot;
    double seconds = 0;
    // How much later than the time that was asked for, if one was. Negative if earlier.
    std::optional<double> distance;
    // Whole sentences: what the graph may lack, and which later snapshots failed.
    std::vector<std::string> caveats;
};

// The snapshot that has the name `at`, or that is nearest to that time. If the trace has none, an Error that
// says why and how to get one.
ChosenSnapshot choose_snapshot(const store::Trace& trace, const std::optional<std::string>& at,
                               DefaultSnapshot fallback);

// Why the trace has no snapshot, as a clause, with the cure.
std::string why_no_snapshot(const store::Trace& trace, const store::SnapshotList& list);

// A sentence that names `--snapshot peak`, if the snapshot has under half of the peak. Else empty.
std::string small_snapshot_caveat(const store::Trace& trace, const SnapshotSummary& snapshot);

// `at exit`, `at the mark "menu"`
std::string describe_trigger(const SnapshotSummary& snapshot);

}  // namespace memreel::query
