#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "model/catalog.hpp"
#include "model/dropped.hpp"
#include "model/process.hpp"
#include "store/sections/census.hpp"
#include "store/sections/chunk/chunk.hpp"
#include "store/sections/frame_converter.hpp"
#include "store/sections/notes.hpp"
#include "store/sections/residency.hpp"
#include "store/sections/totals.hpp"

namespace memreel::store {

// A section with its summary decoded.
template <class Summary>
struct Indexed : Summary {
    const SectionEntry* section = nullptr;
};

using ChunkRef = Indexed<ChunkSummary>;
using TotalsRef = Indexed<TotalsSummary>;
using CensusRef = Indexed<CensusSummary>;
using ResidencyRef = Indexed<ResidencySummary>;
using NotesRef = Indexed<NotesSummary>;

// Reads a trace. It decodes what the sections hold, and leaves questions to src/query. Opening a trace reads
// little more than its summaries, and the rest is read on demand.
// Every id that it returns is valid in catalog(), and damage is an Error that names the section. It is safe
// to share between threads.
class Trace {
public:
    explicit Trace(std::shared_ptr<const Storage> storage);
    explicit Trace(const std::string& path) : Trace(open_storage(path)) {}

    const Storage& storage() const { return *storage_; }
    const std::string& path() const { return storage_->path(); }
    const Process& process() const { return process_; }
    // There is no ending if the trace was cut short or is still being recorded.
    const std::optional<Ending>& ending() const { return ending_; }
    const std::vector<std::string>& caveats() const { return caveats_; }
    std::vector<std::string> caveats(CaveatKind kind) const;
    bool complete() const;

    // Only a trace whose start was dropped has this. Its rows before first_step() are the prologue.
    const std::optional<Dropped>& dropped() const { return dropped_; }
    // Empty unless the start was dropped.
    DroppedSites dropped_sites() const;
    uint32_t format_version() const { return storage_->version(); }
    // The first instant that is kept: 0, unless the start was dropped.
    Step first_step() const { return dropped_ ? std::min(dropped_->first_step, steps()) : 0; }
    Ticks first_time() const { return dropped_ ? std::min(dropped_->first_time, duration()) : 0; }

    Step steps() const { return chunks_.empty() ? 0 : chunks_.back().end_step(); }
    uint64_t events() const {
        return chunks_.empty() ? 0 : chunks_.back().first_event + chunks_.back().events;
    }
    Ticks duration() const;
    // Every event up to this time is in the trace. While an idle process is recorded, it passes duration().
    Ticks current_until() const;
    double seconds(Ticks time) const {
        return static_cast<double>(time) / static_cast<double>(process_.ticks_per_second);
    }

    // Each of these two is read on first use, and then kept.
    const Catalog& catalog() const;
    const FrameConverter& frames() const;

    std::span<const ChunkRef> chunks() const { return chunks_; }
    // Returns the chunk that holds a row. `step` must be below steps().
    const ChunkRef& chunk_at(Step step) const;
    ChunkDetail detail(const ChunkRef& chunk) const;
    // Decodes a chunk. The last few results are cached.
    std::shared_ptr<const std::vector<Row>> rows(const ChunkRef& chunk) const;
    // Returns the blocks of earlier chunks that this chunk ends, in any order. It is much quicker than
    // rows().
    std::vector<Block> deaths(const ChunkRef& chunk) const;
    // Returns the time of each row, which is quicker still.
    std::vector<Ticks> times(const ChunkRef& chunk) const;

    std::span<const TotalsRef> totals() const { return totals_; }
    void add_totals(const TotalsRef& table, std::span<SiteTotal> sums) const;

    std::span<const CensusRef> censuses() const { return censuses_; }
    std::vector<CensusPage> pages(const CensusRef& census) const;
    std::vector<Block> blocks(const CensusRef& census, const CensusPage& page) const;

    // Returns the residency samples in order of time.
    std::span<const ResidencyRef> residency() const { return residency_; }
    std::vector<ResidentArea> areas(const ResidencyRef& sample) const;
    // Nothing if the kernel was not asked, as for a small process that has just begun.
    std::optional<PageStates> page_states(const ResidencyRef& sample) const;
    // Returns the readings of RSS in order of time, including one for each residency sample.
    std::span<const ResidentLevel> resident_levels() const { return resident_levels_; }

    uint64_t count_notes(const NoteKinds& kinds) const;
    // Visits, in order, the notes of these kinds whose step is from `begin` up to but not including `end`.
    void for_each_note(const NoteKinds& kinds, const std::function<void(const Note&)>& visit, Step begin = 0,
                       Step end = UINT64_MAX) const;

private:
    void index(const SectionEntry& section);
    template <SectionKind Kind, class Work>
    auto read(const SectionEntry& section, Work work) const;

    std::shared_ptr<const Storage> storage_;
    Process process_;
    std::optional<Ending> ending_;
    std::optional<Dropped> dropped_;
    std::vector<std::string> caveats_;
    std::vector<CaveatKind> caveat_kinds_;
    std::vector<ChunkRef> chunks_;
    std::vector<TotalsRef> totals_;
    std::vector<CensusRef> censuses_;
    std::vector<NotesRef> notes_;
    std::vector<ResidencyRef> residency_;
    std::vector<ResidentLevel> resident_levels_;

    mutable std::mutex mutex_;
    mutable std::mutex frames_mutex_;  // separate, so that loading symbols does not hold up rows()
    mutable std::unique_ptr<const Catalog> catalog_;
    mutable std::unique_ptr<const FrameConverter> frames_;
    mutable std::deque<std::pair<Step, std::shared_ptr<const std::vector<Row>>>> recent_rows_;
};

}  // namespace memreel::store
