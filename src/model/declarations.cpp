#include "model/declarations.hpp"

#include <algorithm>

namespace memreel::inline model {

void Declarations::apply(const Note& note) {
    using enum NoteKind;
    const Range range = Range::sized(note.address, note.size);
    switch (note.kind) {
        case kCoreAdd: cores[note.value].heap = note.heap; return cores[note.value].ranges.assign(range, {});
        case kCoreRemove: cores[note.value].ranges.erase(range); return;
        case kHeapDestroy: cores.erase(note.value); return;
        case kReserve:
            // A mapping counts as committed. Once the program names it as a reservation, the program itself
            // says which parts are.
            reservations[note.address] = note;
            committed.erase(range);
            return;
        case kCommit: return committed.assign(range, {});
        case kUnreserve: reservations.erase(note.address); [[fallthrough]];
        case kDecommit:
        case kUnmap: committed.erase(range); return;
        default: return;
    }
}

std::vector<const Note*> Declarations::reservations_by_age() const {
    std::vector<const Note*> notes;
    notes.reserve(reservations.size());
    for (const auto& [address, note] : reservations) notes.push_back(&note);
    std::ranges::sort(notes, {}, &Note::step);
    return notes;
}

}  // namespace memreel::inline model
