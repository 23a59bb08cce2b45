#include "store/latest/standing_notes.hpp"

namespace memreel::store {

void StandingNotes::apply(const Note& note) {
    declared_.apply(note);
    const std::pair key(note.address, note.value);
    switch (note.kind) {
        case NoteKind::kCommit: address_space_ = note.heap; return;
        case NoteKind::kModuleLoad: modules_[key] = note; return;
        case NoteKind::kModuleUnload: modules_.erase(key); return;
        case NoteKind::kCodeLoad: methods_[key] = note; return;
        case NoteKind::kCodeUnload: methods_.erase(key); return;
        case NoteKind::kAllocator: allocators_[note.text] = note; return;
        case NoteKind::kOldBlocks: old_blocks_ = note; return;
        case NoteKind::kInheritedFree:
            if (is_forked_) inherited_frees_.emplace(note.heap, note.address);
            return;
        default: return;
    }
}

std::vector<Note> StandingNotes::restate() const {
    std::vector<Note> notes;
    for (const auto* loaded : {&modules_, &methods_}) {
        for (const auto& [key, note] : *loaded) notes.push_back(note);
    }
    for (const auto& [name, note] : allocators_) notes.push_back(note);
    for (const auto& [instance, core] : declared_.cores) {
        for (const auto& entry : core.ranges.entries())
            notes.push_back(
                {NoteKind::kCoreAdd, core.heap, {}, entry.range.begin, entry.range.size(), instance});
    }
    // A reservation takes back what was committed in it, so it comes first.
    for (const Note* reservation : declared_.reservations_by_age()) notes.push_back(*reservation);
    for (const auto& entry : declared_.committed.entries())
        notes.push_back({NoteKind::kCommit, address_space_, {}, entry.range.begin, entry.range.size()});
    for (const auto& [heap, address] : inherited_frees_)
        notes.push_back({NoteKind::kInheritedFree, heap, {}, address});
    for (Note& note : notes) note.stack = StackId::kEmpty;
    return notes;
}

}  // namespace memreel::store
