#pragma once

#include <functional>
#include "model/snapshot.hpp"
#include "store/file/bytes.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

template <>
inline constexpr auto kLayout<SnapshotSummary> = std::tuple(&SnapshotSummary::step, &SnapshotSummary::time,
                                                            &SnapshotSummary::trigger, &SnapshotSummary::name,
                                                            &SnapshotSummary::failure,
                                                            &SnapshotSummary::caveats,
                                                            &SnapshotSummary::pause, &SnapshotSummary::blocks,
                                                            &SnapshotSummary::bytes);

// The parts of a snapshot section.
std::vector<std::string> encode_snapshot(const Snapshot& snapshot);
// Replaces each site in those parts by `renumbered(site)`.
void renumber_snapshot_sites(std::vector<std::string>& parts,
                             const std::function<SiteId(SiteId)>& renumbered);
// Every id in the result is valid, given that the trace has `sites` sites.
Snapshot decode_snapshot(SectionReader<SectionKind::kSnapshot> reader, size_t sites);

}  // namespace memreel::store
