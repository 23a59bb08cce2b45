#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <variant>

#include "ingest/table/change.hpp"
#include "model/range_map.hpp"
#include "store/latest/keep_options.hpp"
#include "store/trace_writer.hpp"

namespace memreel::store {
class LatestWriter;
}

namespace memreel::ingest {

class Ingest;
class LiveTable;

// The state of one allocator. Allocators of one name share a HeapId, but each has a LiveHeap of its own,
// since their blocks may have the same addresses.
class LiveHeap {
public:
    LiveHeap(Ingest& ingest, HeapId id, uint64_t instance) : ingest_(ingest), id_(id), instance_(instance) {}

    HeapId id() const { return id_; }
    uint64_t instance() const { return instance_; }
    // This settles the batch, so a source that asks before each event loses the speed of batches.
    bool is_live(uint64_t address) const;
    bool has_core_at(uint64_t address) const { return core_.containing(address) != nullptr; }
    void for_each_block(const std::function<void(const Block&)>& visit) const;
    // Call this in a forked child. A free of an unknown block is then no anomaly, because the block may be
    // the parent's.
    void inherit() { inherits_ = true; }
    // All the blocks from before have been adopted, so such a free is an anomaly again.
    void stop_inheriting();
    // A free of an unknown block is no event at all, because the source reports those of other heaps too.
    void ignore_unknown_frees() { ignores_unknown_frees_ = true; }
    // Its blocks lie in a buffer or a file, and not in the process's memory.
    void hold_offsets() { holds_offsets_ = true; }

private:
    friend class Ingest;

    Ingest& ingest_;
    HeapId id_;
    uint64_t instance_;
    bool inherits_ = false;
    bool ignores_unknown_frees_ = false;
    bool holds_offsets_ = false;
    RangeMap<std::monostate> core_;
};

// Every source of events writes its trace through an Ingest. It keeps the live blocks, so that it can tell
// which block a free ends: a source gives only the address, while the trace needs the block's size, site and
// birth. An event that contradicts the state, such as a double free, is kept as an anomaly and changes
// nothing.
//
// Each call below is one event, unless it says otherwise. The event has the time and the thread that were
// last given to at().
//
// Allocations, frees and reallocations are nearly all events. They are only noted, as Changes, and are
// *settled* in batches: the table makes their rows, perhaps on several threads. Whatever else needs the state
// settles the batch first, so no caller can tell, and the trace is the same wherever batches end.
class Ingest {
public:
    Ingest(std::unique_ptr<store::Sink> sink, const Process& process, const store::StoreTuning& tuning = {});
    // If `keep` has a limit, the trace holds only the latest events, and `sink` must be the file at its path.
    Ingest(std::unique_ptr<store::Sink> sink, const Process& process, const store::StoreTuning& tuning,
           store::KeepOptions keep);
    ~Ingest();

    CatalogBuilder& definitions() { return writer_.definitions(); }
    const CatalogBuilder& definitions() const { return writer_.definitions(); }
    ManagedCode& managed_code() { return writer_.managed_code(); }

    // Time never runs backward in a trace, so an earlier time than the last is raised to it.
    void at(Ticks time, ThreadId thread) {
        time_ = std::max(time_, time);
        thread_ = thread;
    }

    // See TraceWriter::retire_scopes. The ids of all other scopes, and of all sites with a scope, are void.
    std::vector<size_t> retire_scopes(std::span<const ScopeId> open);

    // A source that keeps only the latest events calls this instead, so that stacks and names do not pile up
    // either. The ids of all are void, but for those that `used`, a live block or a pin needs.
    bool keeps_latest() const { return latest_ != nullptr; }
    void retire_unused(DefinitionSet used);
    // The sites are not retired by that for as long as the result exists.
    using SitePin = std::shared_ptr<const std::vector<SiteId>>;
    SitePin pin(std::vector<SiteId> sites);
    SitePin pin_live_sites() { return keeps_latest() ? pin(settled().live_sites()) : nullptr; }
    // How often the trace has begun anew from the live blocks.
    uint64_t cuts() const;

    // Opens a heap that exists without being created, such as malloc. This is not an event.
    LiveHeap& open_heap(std::string_view name, HeapKind kind);
    LiveHeap& create_heap(std::string_view name, HeapKind kind, StackId stack);
    // Ends the heap's blocks too. The reference to `heap` is invalid afterwards.
    void destroy_heap(LiveHeap& heap, StackId stack);
    void reset_heap(LiveHeap& heap, StackId stack);
    void add_core(LiveHeap& heap, uint64_t address, uint64_t size, StackId stack);
    void remove_core(LiveHeap& heap, uint64_t address, uint64_t size, StackId stack);

    // The site must belong to this heap.
    void allocate(LiveHeap& heap, uint64_t address, uint64_t size, SiteId site) {
        change(heap, RowKind::kAllocate, address, size, static_cast<uint32_t>(site));
    }
    // The stack is kept for an anomaly, and otherwise only if the Process says `free_stacks`.
    void free(LiveHeap& heap, uint64_t address, StackId stack = {}) {
        change(heap, RowKind::kFree, address, 0, static_cast<uint32_t>(stack));
    }
    void reallocate(LiveHeap& heap, uint64_t old_address, uint64_t address, uint64_t size, SiteId site);

    // A quicker way for a run of allocations and frees. The source writes changes from the start of the room,
    // which is never empty, and then says how many. Their times must not be below time(), nor decrease.
    std::span<Change> room_for_changes(LiveHeap& heap) {
        if (batch_size_ >= batch_limit_) [[unlikely]] {
            begin_batch();
        }
        has_mixed_heaps_ |= batch_size_ != 0 && batch_[0].heap != heap.instance_;
        return {batch_.data() + batch_size_, batch_limit_ - batch_size_};
    }
    void add_changes(size_t count) {
        batch_size_ += count;
        if (count != 0) at(batch_[batch_size_ - 1].time, batch_[batch_size_ - 1].thread);
    }
    Ticks time() const { return time_; }

    // A garbage collector relocated the block. It keeps its birth and site.
    void move(LiveHeap& heap, uint64_t old_address, uint64_t address);
    // A garbage collection has found the blocks at these addresses dead. An address that is not live is
    // ignored.
    void collect(LiveHeap& heap, std::span<const uint64_t> dead, uint64_t generation, StackId stack);
    // Begins a block that was there before the recording, as a consequence of the event that follows. This is
    // neither an event nor an allocation.
    void adopt(LiveHeap& heap, uint64_t address, uint64_t size, SiteId site);
    // Ends a live block as a consequence of the event that follows. This is not an event itself.
    void release(LiveHeap& heap, uint64_t address);

    // Address space is the heap `mmap`, whose blocks never overlap. When a new mapping or an unmap covers
    // part of an older mapping, that part is cut out of it.
    HeapId address_space();
    void map(uint64_t address, uint64_t size, SiteId site);
    // mremap gives up `old` some time before its result is recorded, and another thread may map those
    // addresses in between. So only what was mapped before row `known_at`, where the call began, is ended.
    void remap(Range old, Step known_at, uint64_t address, uint64_t size, SiteId site);
    void unmap(uint64_t address, uint64_t size, StackId stack);
    // The mappings that lie in `range`, at least in part, in address order.
    std::vector<Block> mappings_in(Range range) const;
    // Names a range, and makes blocks of the parts that are not yet mapped.
    void reserve(uint64_t address, uint64_t size, std::string_view name, SiteId site);
    void unreserve(uint64_t address, StackId stack);
    void commit(uint64_t address, uint64_t size, StackId stack);
    void decommit(uint64_t address, uint64_t size, StackId stack);

    // Records any event that changes no block.
    void note(Note note);
    void anomaly(AnomalyKind kind, HeapId heap, StackId stack, uint64_t address = 0, uint64_t size = 0);

    // These store what is not an event. TraceWriter describes each.
    void write_process(const Process& process);
    void write_caveat(std::string_view text, CaveatKind kind = CaveatKind::kOther);
    void write_symbols(store::SymbolBatch batch);
    ResidencySummary write_residency(Ticks time, std::vector<ResidentArea> areas,
                                     uint64_t most_resident_bytes = 0, std::optional<PageStates> states = {});
    void write_resident_levels(const std::vector<ResidentLevel>& levels);
    void write_snapshot(const SnapshotSummary& summary, std::vector<std::string> parts);
    void mark_progress(Ticks time);

    // These describe the state after the events so far.
    Step next_step() { return settled().next_step(); }
    uint64_t events() { return settled().events(); }
    uint64_t live_blocks() { return settled().live_blocks(); }
    uint64_t live_bytes() { return settled().live_bytes(); }
    uint64_t peak_bytes() { return settled().peak_bytes(); }
    // Visits the live blocks allocator by allocator, each in address order, and then the mappings. This and
    // cores() are about the process's memory, and leave out heaps of offsets.
    void for_each_block(const std::function<void(const Block&)>& visit);
    // The ranges that heaps carve their blocks from.
    std::vector<Range> cores() const;
    // In a forked child: from now on, remembers which of the parent's blocks end.
    void track_inherited() { tracks_inherited_ = true; }
    bool has_ended_inherited(HeapId heap, uint64_t address) {
        settle();
        return ended_inherited_.contains({heap, address}) || ended_inherited_.contains({heap, kEveryAddress});
    }
    // Estimates the memory that the tables take. Its time grows with the number of heaps.
    uint64_t memory_bytes();

    // The rows that are not yet on their way to the file, and the time of the oldest.
    size_t unflushed_rows() { return settled().open_rows(); }
    std::optional<Ticks> unflushed_since() { return settled().open_since(); }
    // Sends the events so far on their way to the file.
    void flush();
    // The size of what has been flushed. Waits until that is encoded, but not for the disk.
    uint64_t flushed_bytes();
    // Upper bounds of that and of the unflushed rows, which cost next to nothing. For a whole trace only.
    uint64_t flushed_bytes_at_most() { return writer_.queue().size_at_most(); }
    size_t unflushed_rows_at_most() const { return writer_.open_rows() + batch_size_; }
    // The result is ready once what has been flushed is written.
    std::future<void> when_written();
    // Waits until a reader of the file sees what has been flushed.
    void confirm();
    // For a source that has gone quiet: flushes, and gives up the buffers that a busy one needs.
    void rest();
    // For a live source that has fallen behind: lets other threads share the work for a while.
    void hurry();

    // A census, or the start of the next file of the latest events, is made in slices as rows arrive. A
    // source with time to spare does further slices. Retirement has to do all that are left, so it had better
    // wait.
    bool has_housekeeping() const;
    void keep_house();

    // For a source that has had its last event, and must wait for something else: does most of end()
    // meanwhile.
    void expect_end();
    // Writes the last chunk, the last census and the ending. Only symbols and caveats may follow.
    void end(const Ending& ending);
    // Comes last, and returns the size of the trace.
    uint64_t finish();

private:
    friend class LiveHeap;

    struct Census {
        Step step = 0;
        std::vector<Block> mappings;  // they are few, and so are copied at once
        std::vector<Block> slice;
    };
    struct Reservation {
        Range range;
        Step first_step;  // the blocks born from here up to `end_step` are its own
        Step end_step;
    };

    static constexpr uint64_t kEveryAddress = UINT64_MAX;

    void change(LiveHeap& heap, RowKind kind, uint64_t address, uint64_t size, uint32_t id) {
        room_for_changes(heap)[0] = {address, size, time_, thread_, id, heap.instance_, kind};
        ++batch_size_;
    }
    void begin_batch();
    size_t table_threads() const;
    void apply_batch();
    void apply_alone(std::span<const Change> changes);
    void add_rows(std::span<const Change> changes);
    size_t settle_conflict(std::span<const Change> changes);
    void settle() {
        if (batch_size_ != 0) apply_batch();
        batch_limit_ = 0;
        has_mixed_heaps_ = false;
        writer_.stamp(time_, thread_);
    }
    store::TraceWriter& settled() {
        settle();
        return writer_;
    }

    void prepare_event();
    // Makes room for a row in the middle of an event. The tables may be half changed there, so no
    // housekeeping can be done.
    void prepare_row() {
        if (settled().needs_room() && !writer_.extend_chunk()) writer_.close_chunk();
    }
    StackId kept(StackId stack) const { return free_stacks_ ? stack : StackId::kEmpty; }
    StackId stack_of(SiteId site) { return definitions().catalog()[site].stack; }

    void end_all_blocks(LiveHeap& heap, NoteKind kind, StackId stack);
    void place_mapping(RowKind kind, Range range, SiteId site, std::optional<Step> birth);
    void cut_mappings(Range range, StackId stack);
    size_t slice_rows() const;
    void begin_census();
    void continue_census(size_t effort);
    void finish_census_if_current();
    void take_last_census();
    void finish_housekeeping();
    // Calls `work` with whichever writer makes the file.
    template <class Work>
    auto with_output(Work work);

    Ticks time_ = 0;
    ThreadId thread_{};
    std::vector<Change> batch_;
    size_t batch_size_ = 0;
    size_t batch_limit_ = 0;  // ends it before the chunk is full or a slice is due
    bool has_mixed_heaps_ = false;
    Step calm_from_ = 0;  // from here on, the last conflict is long enough ago to use threads again
    std::unique_ptr<LiveTable> table_;

    store::StoreTuning tuning_;
    store::TraceWriter writer_;
    std::unique_ptr<store::LatestWriter> latest_;  // if there is one, it takes the rows of `writer_`
    std::vector<std::weak_ptr<const std::vector<SiteId>>> pins_;
    bool free_stacks_;
    std::map<uint64_t, LiveHeap> heaps_;
    uint64_t heap_instances_ = 0;
    std::optional<Census> census_;
    Step next_slice_ = 0;
    size_t strings_measured_ = 0;
    uint64_t string_bytes_ = 0;
    size_t modules_measured_ = 0;
    HeapId address_space_ = HeapId::kNone;
    RangeMap<Block> mappings_;
    absl::flat_hash_map<uint64_t, Reservation> reservations_;
    bool tracks_inherited_ = false;
    absl::flat_hash_set<std::pair<HeapId, uint64_t>> ended_inherited_;
};

}  // namespace memreel::ingest
