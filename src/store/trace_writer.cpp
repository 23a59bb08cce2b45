#include "store/trace_writer.hpp"

#include "model/sampling.hpp"
#include "store/sample_weights.hpp"
#include "store/sections/dropped.hpp"
#include "store/sections/layouts.hpp"
#include "store/sections/residency.hpp"
#include "store/sections/snapshot.hpp"

namespace memreel::store {
namespace {

// Most processes are short, and buffers for a whole chunk take over 10 MB of address space.
constexpr size_t kFirstBufferRows = 2048;
constexpr size_t kMaxRetiredTotalsBytes = 2 << 20;

// Notes may have long texts, so few are held for a consumer.
constexpr size_t kMaxDivertedNotes = 256;

class NoSink final : public Sink {
public:
    void write_at(uint64_t /*offset*/, std::string_view /*bytes*/) override {}
    void truncate(uint64_t /*size*/) override {}
};

}  // namespace

TraceWriter::TraceWriter(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning)
    : tuning_(tuning),
      sample_gap_(process.sample_gap),
      // A limit on the size leaves no room for a last table of all retired sites.
      totals_encoder_(tuning.max_bytes == UINT64_MAX ? kMaxRetiredTotalsBytes : 0),
      queue_(sink != nullptr ? std::move(sink) : std::make_unique<NoSink>()) {
    reserve_rows(std::min(kFirstBufferRows, tuning.chunk_rows));
    write_process(process);
}

void TraceWriter::divert_to(RowConsumer& consumer) {
    consumer_ = &consumer;
    definitions_.discard_unwritten();
}

[[gnu::noinline]] void TraceWriter::divert(RowKind kind, Block block, StackId stack) {
    if (sample_gap_ != 0 && kind != RowKind::kNote) weigh(block, definitions_.catalog(), sample_gap_);
    diverted_rows_.push_back({block, time_, thread_, stack, kind});
}

void TraceWriter::pass_on() {
    definitions_.discard_unwritten();
    consumer_->take(diverted_rows_, diverted_notes_);
    diverted_rows_.clear();
    diverted_notes_.clear();
}

void TraceWriter::reserve_rows(size_t rows) {
    rows_.reserve(rows);
    // One row is kept spare, so that the two of a reallocation or move share a chunk.
    row_limit_ = std::max<size_t>(rows, 1) - 1;
}

bool TraceWriter::grow_buffers() {
    if (row_limit_ == tuning_.chunk_rows - 1) return false;
    reserve_rows(tuning_.chunk_rows);
    return !needs_room();
}

void TraceWriter::rest() {
    close_chunk();
    reserve_rows(0);
    diverted_rows_.shrink_to_fit();
    queue_.go_to_foreground();
}

void TraceWriter::prepare_retirement() {
    close_chunk();
    consumer_ != nullptr ? pass_on() : write_definitions();
    if (chunks_since_totals_ != 0) write_totals(false);
    totals_.resize(definitions_.catalog().sites.size());
}

std::vector<SiteId> TraceWriter::live_sites() const {
    std::vector<SiteId> sites;
    for (size_t site = 0; site < totals_.size(); ++site) {
        if (totals_[site].live_blocks != 0) sites.push_back(static_cast<SiteId>(site));
    }
    return sites;
}

void TraceWriter::retire_unused(DefinitionSet& used) {
    prepare_retirement();
    for (const SiteId site : live_sites()) used.add(site);
    std::vector<SiteId> retired;
    for (size_t site = 0; site < totals_.size(); ++site) {
        if (!used.sites[site] && std::exchange(totals_[site], {}) != SiteTotal{})
            retired.push_back(static_cast<SiteId>(site));
    }
    totals_encoder_.retire(retired, definitions_);
    definitions_.retire_unused(used);
}

std::vector<size_t> TraceWriter::retire_scopes(std::span<const ScopeId> open) {
    prepare_retirement();
    std::vector<SiteId> retired;
    std::vector<size_t> hashes = definitions_.retire_scopes(open, [&](SiteId site) {
        if (totals_[index_of(site)].live_blocks != 0) return false;
        totals_[index_of(site)] = {};
        retired.push_back(site);
        return true;
    });
    totals_encoder_.retire(retired, definitions_);
    return hashes;
}

void TraceWriter::note(Note note) {
    note.step = next_step();
    note.event = events();
    note.time = time_;
    note.thread = thread_;
    rows_.stamp(time_, thread_);
    rows_.note();
    account(RowKind::kNote, note.heap, 0, note.step);
    if (consumer_ != nullptr) {
        divert(RowKind::kNote, {}, {});
        diverted_notes_.push_back(std::move(note));
        if (diverted_notes_.size() == kMaxDivertedNotes) pass_on();
        return;
    }
    note.stack = definitions_.stored(note.stack);
    notes_.add(std::move(note));
    if (notes_.bytes() >= kDefaultPartBytes) write_notes();
}

void TraceWriter::add_weighed(RowKind kind, HeapId heap, Block block, Step step) {
    block.weight = sample_weight(sample_gap_, definitions_.catalog()[heap], block.size);
    add_block(kind, heap, block, step);
}

void TraceWriter::switch_heap(HeapId heap) {
    const Catalog& catalog = definitions_.catalog();
    heaps_.resize(catalog.heaps.size());
    heap_id_ = heap;
    heap_ = &heaps_[index_of(heap)];
    if (heap_->in_chunk) return;
    heap_->in_chunk = true;
    heap_->total_mask = catalog[heap].counts_in_totals() ? UINT64_MAX : 0;
    chunk_heaps_.push_back(heap);
}

void TraceWriter::close_chunk() {
    if (rows_.rows() == 0) return;
    if (consumer_ == nullptr && rows_.rows() + 1 >= tuning_.chunk_rows) queue_.go_to_background();
    consumer_ != nullptr ? pass_on() : write_notes();

    auto chunk = std::make_shared<EncodedChunk>(rows_.take());
    ChunkSummary& summary = chunk->summary;
    summary.first_event = std::exchange(chunk_first_event_, events());
    summary.events = events() - summary.first_event;
    summary.allocations = std::exchange(allocations_, 0);
    earlier_peak_ = peak_bytes();
    summary.total = std::exchange(total_, {.last = total_.last});
    for (const HeapId heap : std::exchange(chunk_heaps_, {})) {
        HeapState& state = heaps_[index_of(heap)];
        if (heap != HeapId::kNone) chunk->detail.heaps.push_back({heap, state.level});
        state = {.level = {.last = state.level.last}};
    }
    heap_id_ = kNoHeap;
    // Only the first chunk has no deaths, and so can grow after it has begun.
    if (row_limit_ + 1 < tuning_.chunk_rows) reserve_rows(0);
    if (consumer_ != nullptr) return consumer_->close_chunk();
    last_census_.deaths_since += summary.deaths;
    queue_.submit([chunk](SectionFile& file) { chunk->write(file); });

    if (++chunks_since_totals_ == tuning_.chunks_per_totals) write_totals(false);
}

std::optional<Ticks> TraceWriter::open_since() const {
    return rows_.rows() == 0 ? std::nullopt : std::optional(rows_.first_time());
}

// A census costs as much as there are live blocks, so it is taken only after several times that much work. To
// find the live blocks at some step, a query reads the next census and the deaths on the way to it. The first
// two rules keep both within a few times the size of the answer.
bool TraceWriter::census_due() const {
    const uint64_t live = std::max(live_blocks_, tuning_.smallest_census);
    const bool many_deaths = last_census_.deaths_since >= 4 * live;
    const bool doubled = live_blocks_ >= 2 * std::max(last_census_.blocks, tuning_.smallest_census);
    // A trace that is cut short or still growing has no next census, and a query replays the rows since the
    // last one. This rule bounds those.
    const bool long_ago = next_step() - last_census_.step >= 128 * live;
    return many_deaths || doubled || long_ago;
}

void TraceWriter::write_census(const std::function<void(CensusWriter&)>& list_blocks) {
    constexpr uint64_t kBlockBytes = 8;
    last_census_ = {.step = next_step(), .blocks = live_blocks_};
    if (size() + live_blocks_ * kBlockBytes > tuning_.max_bytes - tuning_.max_bytes / 8) return;
    CensusWriter census(queue_.drained(), next_step(), tuning_.census_page_blocks);
    list_blocks(census);
    census.close();
}

void TraceWriter::write_process(const Process& process) {
    write_section(SectionKind::kProcess, {to_bytes(process, process.image, process.parent_image,
                                                   process.processor, process.page_size)});
}

void TraceWriter::write_dropped(const Dropped& dropped, const DroppedSites& sites) {
    // Events keep the numbers that they have in the whole run.
    consequences_ -= dropped.events;
    chunk_first_event_ = dropped.events;
    write_definitions();
    write_section(SectionKind::kDropped, {to_bytes(sites)}, to_bytes(dropped));
}

void TraceWriter::write_caveat(std::string_view text, CaveatKind kind) {
    write_section(SectionKind::kCaveat, {}, to_bytes(text, kind));
}

ResidencySummary TraceWriter::write_residency(Ticks time, std::vector<ResidentArea> areas,
                                              uint64_t most_resident_bytes,
                                              std::optional<PageStates> states) {
    ResidencySummary summary{.step = next_step(),
                             .time = std::max(time, time_),
                             .live_bytes = live_bytes(),
                             .most_resident_bytes = most_resident_bytes};
    for (const ResidentArea& area : areas) {
        summary.resident_bytes += area.bytes;
        if (area.kind == AreaKind::kRecorder) summary.recorder_bytes += area.bytes;
    }
    // The states were read a moment after the pages.
    if (states) states->shared_bytes = std::min(states->shared_bytes, summary.program_bytes());
    queue_.submit([summary, states, areas = std::move(areas)](SectionFile& file) {
        store::write_residency(file, summary, areas, states);
    });
    return summary;
}

void TraceWriter::write_resident_levels(const std::vector<ResidentLevel>& levels) {
    if (!levels.empty()) write_section(SectionKind::kResidentLevels, {}, to_bytes(levels));
}

void TraceWriter::write_snapshot(const SnapshotSummary& summary, std::vector<std::string> parts) {
    write_definitions();
    write_section(SectionKind::kSnapshot, std::move(parts), to_bytes(summary));
}

void TraceWriter::write_symbols(SymbolBatch batch) {
    if (batch.empty()) return;
    write_definitions();
    queue_.submit([batch = std::move(batch)](SectionFile& file) { store::write_symbols(file, batch); });
}

void TraceWriter::mark_progress(Ticks time) {
    time = std::min(time, open_since().value_or(time));
    queue_.submit([time](SectionFile& file) { file.mark_progress(time); });
}

void TraceWriter::write_ending(Ending ending) {
    write_definitions();
    if (chunks_since_totals_ != 0) write_totals(true);
    ending.time = std::max(ending.time, time_);
    write_section(SectionKind::kEnding, {}, to_bytes(ending, ending.images, ending.children));
}

uint64_t TraceWriter::finish() {
    SectionFile& file = queue_.drained();
    file.write_directory();
    return file.size();
}

void TraceWriter::write_definitions() {
    std::vector<std::string> module_parts;
    for (const std::vector<Module>& modules = definitions_.modules(); modules_written_ < modules.size();) {
        if (module_parts.empty() || module_parts.back().size() >= kDefaultPartBytes)
            module_parts.emplace_back();
        module_parts.back() += to_bytes(modules[modules_written_++]);
    }
    if (!module_parts.empty()) write_section(SectionKind::kModules, std::move(module_parts));
    if (std::vector<std::string> parts = managed_encoder_.encode_new(managed_code_); !parts.empty())
        write_section(SectionKind::kManagedCode, std::move(parts));
    std::vector<std::string> parts = definition_encoder_.encode_new(definitions_);
    if (!parts.empty()) write_section(SectionKind::kDefinitions, std::move(parts));
}

void TraceWriter::write_notes() {
    write_definitions();
    if (notes_.empty()) return;
    NotesEncoder notes = std::exchange(notes_, {});
    write_section(SectionKind::kNotes, {notes.take_part()}, notes.summary());
}

void TraceWriter::write_totals(bool full) {
    TotalsEncoder::Encoded encoded = totals_encoder_.encode(totals_, definitions_, full);
    write_section(SectionKind::kTotals, std::move(encoded.parts),
                  to_bytes(TotalsSummary{next_step(), encoded.full}));
    chunks_since_totals_ = 0;
}

void TraceWriter::write_section(SectionKind kind, std::vector<std::string> parts, std::string summary) {
    queue_.submit([kind, parts = std::move(parts), summary = std::move(summary)](SectionFile& file) {
        RawSectionWriter out(file, kind);
        for (const std::string& part : parts) out.write_part(part);
        out.close(summary);
    });
}

}  // namespace memreel::store
