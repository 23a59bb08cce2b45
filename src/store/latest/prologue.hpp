#pragma once

#include "store/latest/generation.hpp"
#include "store/latest/run_figures.hpp"
#include "store/latest/survivors.hpp"

namespace memreel::store {

// Where a run stood between two events.
struct Cut {
    Step step = 0;
    Ticks time = 0;
    RunFigures figures;
    std::vector<Note> standing_notes;
    std::optional<Note> old_blocks;  // it stays in its place among the survivors
    size_t named_sites = 0;          // how many each list of DroppedSites names
    FrameId other_sites{};           // the frame that stands for the rest
};

// Writes the start of a file that holds a run from a cut on: what was dropped, and a row for each block that
// survived. That takes as long as there are live blocks, so it is done in slices, while the run goes on. No
// definition of the run may be retired meanwhile.
class Prologue {
public:
    // The survivors must be those of the cut.
    Prologue(Generation& file, Cut cut, Survivors& survivors, const Catalog& run_catalog,
             uint64_t sample_gap);

    // Deals with about this many blocks. Returns true when the prologue is whole, and must not be called
    // then.
    bool write_some(size_t effort);

private:
    enum class Phase : uint8_t { kOrdering, kCounting, kWriting };

    void count(const Survivor& survivor);
    void write_dropped();
    DroppedSites dropped_sites();
    void complete_old_blocks(Step before);
    void finish();

    Generation& file_;
    Cut cut_;
    Survivors::Listing survivors_;
    const Catalog& run_catalog_;
    uint64_t sample_gap_;
    Phase phase_ = Phase::kOrdering;

    Dropped dropped_;
    uint64_t kept_events_ = 0;
    std::vector<RunFigures::Amount> kept_by_site_;
    std::optional<Step> last_birth_;
};

}  // namespace memreel::store
