#include "store/snapshots.hpp"

#include <algorithm>

#include "store/sections/snapshot.hpp"

namespace memreel::store {

SnapshotList list_snapshots(const Trace& trace) {
    SnapshotList list;
    for (const SectionEntry& section : trace.storage().sections()) {
        if (section.kind != SectionKind::kSnapshot) continue;
        SnapshotSummary summary = trace.storage().decode(section, [&] {
            auto decoded = from_bytes<SnapshotSummary>(section.summary);
            if (decoded.trigger > SnapshotTrigger::kDetach) ByteReader::malformed();
            return decoded;
        });
        if (!summary.failure.empty()) {
            list.failed.push_back(std::move(summary));
        } else if (summary.step <= trace.steps()) {
            // Each snapshot of the peak is larger than the one before.
            if (summary.trigger == SnapshotTrigger::kPeak)
                std::erase_if(list.taken,
                              [&](const SnapshotRef& old) { return old.trigger == summary.trigger; });
            list.taken.push_back({std::move(summary), &section});
        }
    }
    std::ranges::stable_sort(list.taken, {}, &SnapshotRef::time);
    return list;
}

Snapshot read_snapshot(const Trace& trace, const SnapshotRef& snapshot) {
    const size_t sites = trace.catalog().sites.size();
    return trace.storage().decode(*snapshot.section, [&] {
        return decode_snapshot({trace.storage(), *snapshot.section}, sites);
    });
}

}  // namespace memreel::store
