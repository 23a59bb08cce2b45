#include "store/sections/notes.hpp"

#include <algorithm>

#include "store/sections/column.hpp"
#include "store/sections/layouts.hpp"

namespace memreel::store {
namespace {

// These fields never decrease, and are stored as the difference from the note before.
constexpr std::array kDeltaCodedFields = {&Note::step, &Note::event, &Note::time};

}  // namespace

uint64_t NotesSummary::count(const NoteKinds& kinds) const {
    uint64_t sum = 0;
    for (const auto& [kind, notes] : counts) sum += kinds.contains(kind) ? notes : 0;
    return sum;
}

void NotesEncoder::add(Note note) {
    if (empty()) summary_.first_step = note.step;
    summary_.last_step = note.step;
    auto counted = std::ranges::find(summary_.counts, note.kind, &std::pair<NoteKind, uint64_t>::first);
    if (counted == summary_.counts.end()) counted = summary_.counts.emplace(counted, note.kind, 0);
    ++counted->second;
    for (const auto field : kDeltaCodedFields) note.*field -= std::exchange(previous_.*field, note.*field);
    out_.put(note);
}

std::vector<Note> read_notes(SectionReader<SectionKind::kNotes> reader) {
    std::vector<Note> notes;
    for (ColumnReader in(reader.read_part()); !in.done();) {
        auto note = in.read<Note>();
        if (!notes.empty()) {
            for (const auto field : kDeltaCodedFields) note.*field += notes.back().*field;
        }
        notes.push_back(std::move(note));
    }
    return notes;
}

}  // namespace memreel::store
