#pragma once

#include <functional>

#include "model/catalog_builder.hpp"
#include "model/dropped.hpp"
#include "model/process.hpp"
#include "model/residency.hpp"
#include "store/file/write_queue.hpp"
#include "store/sections/chunk/chunk.hpp"
#include "store/sections/definitions.hpp"
#include "store/sections/managed_section.hpp"
#include "store/sections/notes.hpp"
#include "store/sections/symbol_batch.hpp"
#include "store/sections/totals.hpp"
#include "store/sections/totals_encoder.hpp"
#include "store/writer/census_schedule.hpp"
#include "store/writer/encoders.hpp"
#include "store/writer/tuning.hpp"

namespace memreel::inline model {
struct SnapshotSummary;
}

namespace memreel::store {

// Takes the rows of a TraceWriter that writes no file itself. Their ids are those of its definitions().
class RowConsumer {
public:
    virtual ~RowConsumer() = default;
    // `notes` has an entry for each row of that kind.
    virtual void take(std::span<const Row> rows, std::span<const Note> notes) = 0;
    // The rows so far should go to the file.
    virtual void close_chunk() = 0;
};

// Turns rows into the sections of a trace. As rows arrive it gathers them in the open chunk, and updates
// each site's totals and each heap's live bytes. A chunk is encoded when it is closed. A busy trace thus
// looks like this:
//
//   definitions notes chunk ... definitions notes chunk totals ... chunk census ... ending directory
//
// It trusts the rows to be consistent, which Ingest ensures.
class TraceWriter {
public:
    TraceWriter(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning = {});
    ~TraceWriter();

    // A writer whose sink is null only numbers and sums the rows, and passes them on to a consumer.
    void divert_to(RowConsumer& consumer);
    // Gives the consumer the rows that it has not had yet.
    void pass_on();

    CatalogBuilder& definitions() { return definitions_; }
    const CatalogBuilder& definitions() const { return definitions_; }
    // Entries may only be added. They are written with the definitions.
    ManagedCode& managed_code() { return managed_code_; }

    // Sets the time and thread of the next event. Time never runs backward in a trace, so an earlier time
    // than the last is raised to it.
    void stamp(Ticks time, ThreadId thread) {
        time_ = std::max(time_, time);
        thread_ = thread;
    }

    // Adds a row that begins a block, and returns its step. `age` is the number of rows since the block's
    // birth, which is 0 unless the block has been moved or split.
    Step begin(RowKind kind, HeapId heap, uint64_t address, uint64_t size, SiteId site, uint64_t age = 0) {
        const Step step = next_step();
        *free_rows() = {{address, size, step, step - age, site}, time_, thread_, {}, kind};
        add_row(heap);
        return step;
    }

    void end(RowKind kind, HeapId heap, const Block& block, StackId stack = {}) {
        *free_rows() = {block, time_, thread_, stack, kind};
        add_row(heap);
    }

    // A quicker way for many rows: fill them in at free_rows(), and then add them. They are of one heap,
    // their times do not decrease, and each is kAllocate, kReallocate, kFree or kRelease.
    Row* free_rows() { return rows_.get() + open_rows_; }
    void add_rows(size_t count, HeapId heap);

    void note(Note note);

    // The caller makes room before the next event, and within an event of over two rows: it extends the
    // chunk, and closes it if that fails.
    bool needs_room() const { return open_rows_ >= row_limit_; }
    // How many rows may be added before that.
    size_t room() const { return row_limit_ - open_rows_; }
    bool extend_chunk();
    size_t open_rows() const { return open_rows_; }
    void close_chunk();
    // Returns the time of the oldest row that is not yet on its way to the file.
    std::optional<Ticks> open_since() const;

    // Whether a census should follow the chunk just closed.
    bool census_due() const { return census_schedule_.is_due(next_step(), live_blocks_); }
    // Begins a census of the blocks that are live now, at the end of a chunk. They may be added while later
    // rows arrive, but nothing may be retired meanwhile. An unfinished census is given up. The first two
    // return false if the census is not wanted, or no longer.
    bool begin_census();
    bool add_to_census(std::span<const Block> blocks);
    void end_census();

    // The source has fallen behind, so other threads should share the work for a while.
    void hurry();
    // How many processors the work should be spread over now.
    size_t processors_to_use() const;

    void write_process(const Process& process);
    // Comes before the first row of a trace whose start is dropped.
    void write_dropped(const Dropped& dropped, const DroppedSites& sites);
    // Stores a sentence for the user about something that the recording could not see.
    void write_caveat(std::string_view text, CaveatKind kind = CaveatKind::kOther);
    // Stores a residency sample, which describes the state after the rows so far.
    ResidencySummary write_residency(Ticks time, std::vector<ResidentArea> areas,
                                     uint64_t most_resident_bytes = 0, std::optional<PageStates> states = {});
    void write_resident_levels(const std::vector<ResidentLevel>& levels);
    // `parts` are from encode_snapshot, or empty if it failed.
    void write_snapshot(const SnapshotSummary& summary, std::vector<std::string> parts);
    void write_symbols(SymbolBatch batch);
    // Promises that no event before `time` is still to come. It counts only as far as chunks are closed.
    void mark_progress(Ticks time);
    // Call this after the last chunk and its census. Only symbols and caveats may follow.
    void write_ending(Ending ending);
    // For the size of the file without the open chunk, and to wait for what is on its way there.
    WriteQueue& queue() { return queue_; }
    // Waits until a reader of the file sees all but the open chunk.
    void confirm();
    // Closes the chunk, and gives up the buffers until they are needed again.
    void rest();
    // Closes the chunk, and retires the scopes and their sites that have no live block and are not `open`.
    // Returns what CatalogBuilder::retire_scopes does.
    std::vector<size_t> retire_scopes(std::span<const ScopeId> open);
    // Closes the chunk, and retires all definitions but those of live blocks and `used`. See
    // CatalogBuilder::retire_unused.
    void retire_unused(DefinitionSet& used);
    // The sites that have live blocks.
    std::vector<SiteId> live_sites() const;
    // Returns the size of the finished trace.
    uint64_t finish();

    Step next_step() const { return chunk_first_step_ + open_rows_; }
    uint64_t events() const { return next_step() - consequences_; }
    Ticks time() const { return time_; }
    uint64_t live_blocks() const { return live_blocks_; }
    uint64_t live_bytes() const { return total_.last; }
    uint64_t peak_bytes() const { return std::max(earlier_peak_, total_.most); }

private:
    struct OpenCensus;
    struct HeapState {
        Level level;
        uint64_t total_mask = 0;  // all ones if the heap counts in the total
        bool in_chunk = false;
    };

    void add_row(HeapId heap);
    void account(RowKind kind, HeapId heap, uint64_t change);
    void write_chunk(const ChunkSummary& sums, std::vector<HeapLevel> heaps);
    BackgroundTask encode(std::function<void()> work);
    bool has_room_for_census(uint64_t blocks);
    void close_census_page();
    void write_census_pages(bool is_last);
    void prepare_retirement();
    void reserve_rows(size_t rows);
    void set_row_limit();
    void switch_heap(HeapId heap);
    void write_definitions();
    void write_notes();
    void write_totals(bool full);
    void write_section(SectionKind kind, std::vector<std::string> parts, std::string summary = {});

    StoreTuning tuning_;
    RowBuffer rows_;
    size_t open_rows_ = 0;
    size_t row_limit_ = 0;
    size_t buffer_rows_ = 0;
    size_t chunk_deaths_ = 0;
    Step chunk_first_step_ = 0;
    uint64_t sample_gap_;
    RowConsumer* consumer_ = nullptr;
    Ticks time_ = 0;
    ThreadId thread_{};
    uint64_t consequences_ = 0;  // rows that complete no event: kRelease and kRemain
    uint64_t live_blocks_ = 0;
    uint64_t allocations_ = 0;
    Level total_;
    HeapId heap_id_ = kNoHeap;
    HeapState* heap_ = nullptr;
    std::vector<SiteTotal> totals_;

    static constexpr auto kNoHeap = static_cast<HeapId>(UINT32_MAX);
    std::vector<HeapState> heaps_;
    std::vector<HeapId> chunk_heaps_;
    uint64_t chunk_first_event_ = 0;
    uint64_t earlier_peak_ = 0;
    size_t chunks_since_totals_ = 0;
    CensusSchedule census_schedule_;
    std::unique_ptr<OpenCensus> census_;
    std::optional<Step> last_whole_census_;

    CatalogBuilder definitions_;
    size_t modules_written_ = 1;
    DefinitionEncoder definition_encoder_;
    ManagedCode managed_code_;
    ManagedEncoder managed_encoder_;
    NotesEncoder notes_;
    TotalsEncoder totals_encoder_;
    size_t rows_passed_on_ = 0;  // of the open chunk
    std::vector<Note> diverted_notes_;
    Step hurries_until_ = 0;
    Encoders encoders_;
    WriteQueue queue_;
};

}  // namespace memreel::store
