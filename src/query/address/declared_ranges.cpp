#include "query/address/declared_ranges.hpp"

namespace memreel::query {

DeclaredRanges::DeclaredRanges(const store::Trace& trace, Step step) {
    using enum NoteKind;
    struct Core {
        HeapId heap{};
        RangeMap<std::monostate> ranges;
    };
    std::map<uint64_t, Core> cores;         // by the heap's instance
    std::map<uint64_t, Note> reservations;  // by address

    const auto apply = [&](const Note& note) {
        const Range range = Range::sized(note.address, note.size);
        switch (note.kind) {
            case kCoreAdd:
                cores[note.value].heap = note.heap;
                return cores[note.value].ranges.assign(range, {});
            case kCoreRemove: cores[note.value].ranges.erase(range); return;
            case kHeapDestroy: cores.erase(note.value); return;
            case kReserve:
                // A mapping counts as committed. Once the program names it as a reservation, the program
                // itself says which parts are.
                reservations[note.address] = note;
                committed.erase(range);
                return;
            case kCommit: return committed.assign(range, {});
            case kUnreserve: reservations.erase(note.address); [[fallthrough]];
            default: committed.erase(range);
        }
    };
    trace.for_each_note(
        {kCoreAdd, kCoreRemove, kHeapDestroy, kReserve, kUnreserve, kCommit, kDecommit, kUnmap}, apply, 0,
        step);

    for (const auto& [instance, core] : cores) {
        for (const auto& entry : core.ranges.entries()) {
            by_heap[core.heap].assign(entry.range, trace.catalog().name_of(core.heap));
        }
    }
    std::map<Step, const Note*> oldest_first;
    for (const auto& [address, note] : reservations) oldest_first[note.step] = &note;
    for (const auto& [when, note] : oldest_first) {
        by_heap[note->heap].assign(Range::sized(note->address, note->size), note->text);
    }
}

uint64_t DeclaredRanges::committed_bytes(Range range) const {
    uint64_t bytes = 0;
    for (const auto& entry : committed.overlapping(range)) bytes += entry.range.clipped_to(range).size();
    return bytes;
}

}  // namespace memreel::query
