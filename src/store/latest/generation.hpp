#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/snapshot.hpp"
#include "store/latest/definition_copier.hpp"
#include "store/latest/ranked_steps.hpp"
#include "store/latest/survivors.hpp"

namespace memreel::store {

// One trace file that holds a run from some cut on. It is given rows with the run's steps and ids, and writes
// them with its own:
//
//   run     0 . . 3 . . . 7 . . | 10 11 12 ...      the blocks of rows 0, 3 and 7 are live at the cut
//   file            0  1  2  3  |  4  5  6 ...      row 3 is the note that ends the prologue
class Generation {
public:
    Generation(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning,
               const RunDefinitions& definitions);

    // For a Prologue, which comes first unless the file holds the run from its start.
    void begin_prologue(Step cut_step, Ticks cut_time) {
        cut_step_ = cut_step;
        first_time_ = cut_time;
    }
    void write_dropped(const Dropped& dropped, const DroppedSites& sites);
    void add_survivor(const Survivor& block);
    void add_among_survivors(Note note);
    void end_prologue();

    // Makes it quicker to add this row soon. Call it for a few thousand at a time.
    void expect(const Row& row) const { births_.prefetch(row.block.birth); }
    void add(const Row& row);
    void add(Note note);
    void close_chunk();
    // See TraceWriter::add_to_census.
    bool add_to_census(std::span<const Block> blocks);
    bool holds(const SnapshotSummary& summary) const {
        return summary.step >= cut_step_ && summary.time >= first_time_;
    }
    // A snapshot from before the cut is left out, and the result is false.
    bool write_snapshot(SnapshotSummary summary, std::vector<std::string> parts);

    // For what has no ids or steps.
    TraceWriter& writer() { return writer_; }
    DefinitionCopier& definitions() { return copier_; }

    Ticks first_time() const { return first_time_; }

    // The size is known only after the chunk is closed and encoded, which is too slow to do often. So the
    // bytes that come in between are estimated, generously.
    void measure();
    void count_unmeasured(uint64_t bytes) { unmeasured_bytes_ += bytes; }
    uint64_t unmeasured_bytes() { return unmeasured_bytes_ += copier_.take_bytes(); }
    uint64_t bytes() const { return bytes_; }
    uint64_t prologue_bytes() const { return prologue_bytes_; }

private:
    void make_room();
    Step step_in_file(Step step) const;
    Block in_file(Block block);

    TraceWriter writer_;
    DefinitionCopier copier_;

    Step cut_step_ = 0;    // in the run
    Step first_step_ = 0;  // the same place in the file
    Ticks first_time_ = 0;
    RankedSteps births_;  // in the run, of the block of each row of the prologue
    absl::flat_hash_map<Step, Step>
        moved_;  // the rows of those that were placed later than born, by `placed`

    uint64_t bytes_ = 0;
    uint64_t unmeasured_bytes_ = 0;
    uint64_t prologue_bytes_ = 0;
};

}  // namespace memreel::store
