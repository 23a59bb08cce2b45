#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/declarations.hpp"
#include "model/process.hpp"

namespace memreel::store {

// Follows the notes of a run, and keeps what they say that still holds: which modules, allocators and methods
// are loaded, which ranges are declared, and what a forked child has freed of its parent's.
class StandingNotes {
public:
    explicit StandingNotes(const Process& process) : is_forked_(process.start == StartKind::kFork) {}

    void apply(const Note& note);
    // Notes that say all of that again. They have no stacks, as those may have been retired.
    std::vector<Note> restate() const;

    // The note that completes the rows of the blocks from before an attach.
    const std::optional<Note>& old_blocks() const { return old_blocks_; }

private:
    bool is_forked_;
    Declarations declared_;
    HeapId address_space_{};
    // By address and id, as a module may be loaded twice and methods may share code.
    std::map<std::pair<uint64_t, uint64_t>, Note> modules_, methods_;
    std::map<std::string, Note> allocators_;  // by name
    std::optional<Note> old_blocks_;
    std::set<std::pair<HeapId, uint64_t>> inherited_frees_;
};

}  // namespace memreel::store
