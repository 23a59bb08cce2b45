#include "query/address/declared_ranges.hpp"
#include "model/declarations.hpp"

namespace memreel::query {

DeclaredRanges::DeclaredRanges(const store::Trace& trace, Step step) {
    using enum NoteKind;
    Declarations declared;
    trace.for_each_note(
        {kCoreAdd, kCoreRemove, kHeapDestroy, kReserve, kUnreserve, kCommit, kDecommit, kUnmap},
        [&](const Note& note) { declared.apply(note); }, 0, step);
    committed = std::move(declared.committed);

    for (const auto& [instance, core] : declared.cores) {
        for (const auto& entry : core.ranges.entries()) {
            by_heap[core.heap].assign(entry.range, trace.catalog().name_of(core.heap));
        }
    }
    for (const Note* note : declared.reservations_by_age()) {
        by_heap[note->heap].assign(Range::sized(note->address, note->size), note->text);
    }
}

uint64_t DeclaredRanges::committed_bytes(Range range) const {
    uint64_t bytes = 0;
    for (const auto& entry : committed.overlapping(range)) bytes += entry.range.clipped_to(range).size();
    return bytes;
}

}  // namespace memreel::query
