#pragma once

// A note has only a tag in its chunk. Its fields are in a notes section before that chunk, so that marks or
// anomalies can be listed without decoding any chunk.

#include <array>
#include <bitset>
#include <initializer_list>
#include <vector>

#include "model/note.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

class NoteKinds {
public:
    NoteKinds(std::initializer_list<NoteKind> kinds) {
        for (const NoteKind kind : kinds) bits_.set(index_of(kind));
    }
    static NoteKinds all() {
        NoteKinds kinds{};
        kinds.bits_.set();
        return kinds;
    }
    bool contains(NoteKind kind) const { return bits_.test(index_of(kind)); }

private:
    std::bitset<256> bits_;
};

struct NotesSummary {
    Step first_step = 0;
    Step last_step = 0;
    std::vector<std::pair<NoteKind, uint64_t>> counts;

    uint64_t count(const NoteKinds& kinds) const;
};

template <>
inline constexpr auto kLayout<NotesSummary> = std::tuple(&NotesSummary::first_step, &NotesSummary::last_step,
                                                         &NotesSummary::counts);

class NotesEncoder {
public:
    void add(Note note);
    bool empty() const { return summary_.counts.empty(); }
    size_t bytes() const { return out_.size(); }
    std::string summary() const { return to_bytes(summary_); }
    std::string take_part() { return out_.take(); }

private:
    NotesSummary summary_;
    ByteWriter out_;
    Note previous_;
};

std::vector<Note> read_notes(SectionReader<SectionKind::kNotes> reader);

}  // namespace memreel::store
