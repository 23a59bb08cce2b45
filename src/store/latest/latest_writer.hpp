#pragma once

#include <future>
#include <memory>

#include "base/output_file.hpp"
#include "store/latest/generation.hpp"
#include "store/latest/keep_policy.hpp"
#include "store/latest/opening_file.hpp"
#include "store/latest/standing_notes.hpp"

namespace memreel::store {

// Writes a trace that keeps only the latest events, and every block that is still live.
//
// Nothing is ever cut out of a file. Each row goes to two ordinary traces that began at different times: the
// one at the path, and the next, which has no name yet. Once the next holds enough, it is renamed over the
// first, and a third begins.
//
//   time    ------------------------------------------------------------>
//   file 1  [===========shown===========]
//   file 2                P[....hidden...=====shown=====]
//   file 3                               P[...hidden....=====shown=====]      P is a prologue: see Dropped
//
// So the path names a valid trace whenever the collector is killed, and a reader keeps the file that it has
// opened. Rows are encoded twice, but never read again, and memory does not depend on how much is kept.
//
// A prologue is as long as there are live blocks, so the next file is first an OpeningFile, which is written
// in slices. Renaming and deleting files is left to the thread that writes them.
//
// Its methods are those of TraceWriter, and take the steps and ids of the whole run.
class LatestWriter final : public RowConsumer {
public:
    // `sink` is the file at the path. `run` is the writer whose rows are diverted to this one.
    LatestWriter(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning,
                 KeepOptions options, TraceWriter& run);

    void take(std::span<const Row> rows, std::span<const Note> notes) override;
    void close_chunk() override;

    bool census_due() const { return shown_->writer().census_due(); }
    bool begin_census();
    bool add_to_census(std::span<const Block> blocks);
    void end_census();
    void write_process(const Process& process);
    void write_caveat(std::string_view text, CaveatKind kind);
    ResidencySummary write_residency(Ticks time, std::vector<ResidentArea> areas,
                                     uint64_t most_resident_bytes, std::optional<PageStates> states);
    void write_resident_levels(const std::vector<ResidentLevel>& levels);
    void write_snapshot(const SnapshotSummary& summary, std::vector<std::string> parts);
    void write_symbols(SymbolBatch batch);
    void mark_progress(Ticks time);
    // Comes before the last census, and gives up the hidden file.
    void prepare_ending(Ticks time);
    void write_ending(const Ending& ending) { shown_->writer().write_ending(ending); }
    WriteQueue& queue() { return shown_->writer().queue(); }
    void confirm() { shown_->writer().confirm(); }
    void rest();
    void hurry();
    uint64_t finish();

    // The next file has been begun, and is not yet level with the run. Nothing may be retired meanwhile.
    bool is_opening_file() const { return opening_ != nullptr; }
    // Deals with about this many of its blocks or rows.
    void continue_opening(size_t effort);

    // Adds the sites that a later prologue may name, though they have no live block.
    void add_needed(DefinitionSet& used) const;
    // The run's writer has retired all other definitions.
    void keep_only(const DefinitionSet& used);

    // How many files have been begun after the first.
    uint64_t cuts() const { return cuts_; }

private:
    template <class Work>
    void for_each_file(Work work) {
        work(*shown_);
        if (next_) work(*next_);
    }
    // For what has no place among the rows, and so need not wait for the prologue.
    template <class Work>
    void for_each_file_begun(Work work) {
        for_each_file(work);
        if (opening_) work(opening_->file());
    }
    uint64_t disk_bytes() const { return shown_->bytes() + (next_ ? next_->bytes() : 0); }
    bool needs_measuring();
    void advance(Ticks now);
    // Call this whenever a file has been measured, begun or replaced.
    void plan();
    void begin_next();
    void show_next();
    void check_promise();

    Process process_;
    StoreTuning tuning_;
    KeepOptions options_;
    KeepPolicy policy_;

    RunDefinitions definitions_;
    FrameId other_sites_{};
    Survivors survivors_;
    RunFigures figures_;
    StandingNotes standing_notes_;
    std::vector<std::pair<std::string, CaveatKind>> caveats_;
    Step step_ = 0;
    Ticks time_ = 0;
    bool is_between_events_ = true;

    std::unique_ptr<Generation> shown_;
    bool takes_census_ = false;          // in the shown file
    std::shared_future<void> replaced_;  // the file before that is gone
    std::shared_ptr<OutputFile> draft_;  // where the next file lies
    std::unique_ptr<OpeningFile> opening_;
    std::unique_ptr<Generation> next_;
    Ticks due_time_ = 0;
    uint64_t measuring_step_ = 0;
    uint64_t cuts_ = 0;
    bool has_ended_ = false;
    bool has_broken_promise_ = false;
};

}  // namespace memreel::store
