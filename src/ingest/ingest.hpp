#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <span>
#include <string_view>
#include <variant>

#include <memory>
#include "ingest/live_table.hpp"
#include "model/range_map.hpp"
#include "store/latest/keep_options.hpp"
#include "store/trace_writer.hpp"

namespace memreel::store {
class LatestWriter;
}

namespace memreel::ingest {

// The state of one allocator. Allocators of one name share a HeapId, but each has a LiveHeap of its own,
// since their blocks may have the same addresses.
class LiveHeap {
public:
    LiveHeap(HeapId id, uint64_t instance) : id_(id), instance_(instance) {}

    HeapId id() const { return id_; }
    bool is_live(uint64_t address) { return blocks_.contains(address); }
    bool has_core_at(uint64_t address) const { return core_.containing(address) != nullptr; }
    void for_each_block(const std::function<void(const Block&)>& visit) const { blocks_.for_each(visit); }
    void prefetch(std::span<const uint64_t> addresses) { blocks_.prefetch(addresses); }
    // Call this in a forked child. A free of an unknown block is then no anomaly, because the block may be
    // the parent's.
    void inherit() { inherits_ = true; }
    // All the blocks from before have been adopted, so such a free is an anomaly again.
    void stop_inheriting() { inherits_ = false; }
    // Its blocks lie in a buffer or a file, and not in the process's memory.
    void hold_offsets() { holds_offsets_ = true; }

private:
    friend class Ingest;

    HeapId id_;
    uint64_t instance_;
    bool inherits_ = false;
    bool holds_offsets_ = false;
    LiveTable blocks_;
    RangeMap<std::monostate> core_;
};

// Every source of events writes its trace through an Ingest. It keeps the live blocks, so that it can tell
// which block a free ends: a source gives only the address, while the trace needs the block's size, site and
// birth. An event that contradicts the state, such as a double free, is kept as an anomaly and changes
// nothing.
//
// Each call below is one event, unless it says otherwise. The event has the time and the thread that were
// last given to at().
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

    void at(Ticks time, ThreadId thread) { writer_.stamp(time, thread); }

    // See TraceWriter::retire_scopes. The ids of all other scopes, and of all sites with a scope, are void.
    std::vector<size_t> retire_scopes(std::span<const ScopeId> open) { return writer_.retire_scopes(open); }

    // A source that keeps only the latest events calls this instead, so that stacks and names do not pile up
    // either. The ids of all are void, but for those that `used`, a live block or a pin needs.
    bool keeps_latest() const { return latest_ != nullptr; }
    void retire_unused(DefinitionSet used);
    // The sites are not retired by that for as long as the result exists.
    using SitePin = std::shared_ptr<const std::vector<SiteId>>;
    SitePin pin(std::vector<SiteId> sites);
    SitePin pin_live_sites() { return keeps_latest() ? pin(writer_.live_sites()) : nullptr; }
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
        prepare_event();
        const Step step = writer_.next_step();
        if (heap.blocks_.insert({address, size, step, step, site})) [[likely]] {
            writer_.begin(RowKind::kAllocate, heap.id_, address, size, site);
        } else {
            anomaly(AnomalyKind::kAllocateLive, heap.id_, stack_of(site), address, size);
        }
    }

    // The stack is kept for an anomaly, and otherwise only if the Process says `free_stacks`.
    void free(LiveHeap& heap, uint64_t address, StackId stack = {}) {
        prepare_event();
        if (Block block; heap.blocks_.remove(address, block)) [[likely]] {
            writer_.end(RowKind::kFree, heap.id_, block, kept(stack));
        } else {
            free_unknown(heap, address, stack);
        }
    }

    void reallocate(LiveHeap& heap, uint64_t old_address, uint64_t address, uint64_t size, SiteId site);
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
    Step next_step() const { return writer_.next_step(); }
    uint64_t events() const { return writer_.events(); }
    uint64_t live_blocks() const { return writer_.live_blocks(); }
    uint64_t live_bytes() const { return writer_.live_bytes(); }
    uint64_t peak_bytes() const { return writer_.peak_bytes(); }
    // Visits the live blocks allocator by allocator, each in address order, and then the mappings. This and
    // cores() are about the process's memory, and leave out heaps of offsets.
    void for_each_block(const std::function<void(const Block&)>& visit) const;
    // The ranges that heaps carve their blocks from.
    std::vector<Range> cores() const;
    // In a forked child: from now on, remembers which of the parent's blocks end.
    void track_inherited() { tracks_inherited_ = true; }
    bool has_ended_inherited(HeapId heap, uint64_t address) const {
        return ended_inherited_.contains({heap, address}) || ended_inherited_.contains({heap, kEveryAddress});
    }
    // Estimates the memory that the tables take. Its time grows with the number of heaps.
    uint64_t memory_bytes();

    // The rows that are not yet on their way to the file, and the time of the oldest.
    size_t unflushed_rows() const { return writer_.open_rows(); }
    std::optional<Ticks> unflushed_since() const { return writer_.open_since(); }
    // Sends the events so far on their way to the file.
    void flush();
    // The size of what has been flushed. Waits until that is written.
    uint64_t flushed_bytes();
    // Waits until a reader of the file sees what has been flushed.
    void confirm();
    // For a source that has gone quiet: flushes, and gives up the buffers and thread that a busy one needs.
    void rest();
    // Writes the last chunk, the last census and the ending. Only symbols and caveats may follow.
    void end(const Ending& ending);
    // Comes last, and returns the size of the trace.
    uint64_t finish();

private:
    struct Reservation {
        Range range;
        Step first_step;  // the blocks born from here up to `end_step` are its own
        Step end_step;
    };

    static constexpr uint64_t kEveryAddress = UINT64_MAX;

    void prepare_event() {
        if (writer_.needs_room()) [[unlikely]] {
            if (!writer_.grow_buffers()) flush();
        }
    }
    // Makes room for a row in the middle of an event. The tables may be half changed there, so no census can
    // be taken.
    void prepare_row() {
        if (writer_.needs_room() && !writer_.grow_buffers()) writer_.close_chunk();
    }
    StackId kept(StackId stack) const { return free_stacks_ ? stack : StackId::kEmpty; }
    StackId stack_of(SiteId site) { return definitions().catalog()[site].stack; }

    void free_unknown(LiveHeap& heap, uint64_t address, StackId stack);
    void end_all_blocks(LiveHeap& heap, NoteKind kind, StackId stack);
    void place_mapping(RowKind kind, Range range, SiteId site, std::optional<Step> birth);
    void cut_mappings(Range range, StackId stack);
    void take_census();
    // Calls `work` with whichever writer makes the file.
    template <class Work>
    auto with_output(Work work);

    store::TraceWriter writer_;
    std::unique_ptr<store::LatestWriter> latest_;  // if there is one, it takes the rows of `writer_`
    std::vector<std::weak_ptr<const std::vector<SiteId>>> pins_;
    bool free_stacks_;
    std::map<uint64_t, LiveHeap> heaps_;
    uint64_t heap_instances_ = 0;
    Step last_census_step_ = 0;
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
