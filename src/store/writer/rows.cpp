// The part of TraceWriter that gathers rows into chunks, and sums them up.

#include "store/sample_weights.hpp"
#include "store/sections/chunk/chunk_encoder.hpp"
#include "store/trace_writer.hpp"

namespace memreel::store {
namespace {

// Most processes are short, and need neither the 4 MiB of a whole chunk nor a thread.
constexpr size_t kFirstBufferRows = 2048;
constexpr size_t kDeathChecksPerChunk = 8;
// Notes may have long texts, so few are held for a consumer.
constexpr size_t kMaxDivertedNotes = 256;
// What a row takes in the file, usually and at worst, for the time in which that is not yet known.
constexpr size_t kUsualEncodedRowBytes = 4;
constexpr size_t kMaxEncodedRowBytes = 48;
constexpr size_t kChunkFramingBytes = 1024;

size_t packed_bytes(const std::vector<PackedPart>& parts) {
    size_t bytes = 0;
    for (const PackedPart& part : parts) bytes += sizeof(PartHeader) + part.stored.size();
    return bytes;
}

}  // namespace

void TraceWriter::reserve_rows(size_t rows) {
    RowBuffer buffer = rows != 0 ? make_row_buffer(rows) : nullptr;
    std::copy_n(rows_.get(), open_rows_, buffer.get());
    rows_ = std::move(buffer);
    buffer_rows_ = rows;
    set_row_limit();
}

// A death takes several times as long to encode as another row, and a program whose ring is full waits for
// that. So a chunk ends early once deaths fill half of its room. The limit is where that could next be so.
void TraceWriter::set_row_limit() {
    const size_t most_deaths = tuning_.chunk_rows / 2;
    const size_t rows = chunk_deaths_ >= most_deaths ? 0
                                                     : std::max(most_deaths - chunk_deaths_,
                                                                tuning_.chunk_rows / kDeathChecksPerChunk);
    // One row is kept spare, so that the two of a reallocation or move share a chunk.
    row_limit_ = std::min(open_rows_ + rows, std::max<size_t>(buffer_rows_, 1) - 1);
}

bool TraceWriter::extend_chunk() {
    if (buffer_rows_ == tuning_.chunk_rows) {
        set_row_limit();
    } else {
        if (rows_ != nullptr) queue_.go_to_background();
        reserve_rows(rows_ == nullptr ? std::min(kFirstBufferRows, tuning_.chunk_rows) : tuning_.chunk_rows);
    }
    return !needs_room();
}

void TraceWriter::rest() {
    close_chunk();
    reserve_rows(0);
    encoders_.drop_buffers();
}

void TraceWriter::add_row(HeapId heap) {
    Row& row = *free_rows();
    Block& block = row.block;
    const Catalog& catalog = definitions_.catalog();
    block.weight = sample_gap_ != 0 ? sample_weight(sample_gap_, catalog[heap], block.size) : 1;
    if (index_of(block.site) >= totals_.size()) totals_.resize(catalog.sites.size());
    totals_[index_of(block.site)].apply(row.kind, block);
    const bool ends = ends_block(row.kind);
    ends ? --live_blocks_ : ++live_blocks_;
    if (ends && block.placed < chunk_first_step_) ++chunk_deaths_;
    account(row.kind, heap, ends ? 0 - block.bytes() : block.bytes());
    if (is_allocation(row.kind)) allocations_ += heap_->total_mask & block.count();
}

// This does what add_row() does. Every event passes here on one thread, so the sums are kept in registers,
// and no branch depends on whether a row allocates or frees, which a processor often cannot foresee.
void TraceWriter::add_rows(size_t count, HeapId heap) {
    if (sample_gap_ != 0) {
        for (; count != 0; --count) add_row(heap);
        return;
    }
    if (heap != heap_id_) switch_heap(heap);
    totals_.resize(definitions_.catalog().sites.size());
    SiteTotal* const totals = totals_.data();
    const uint64_t total_mask = heap_->total_mask;
    const Step first_step = chunk_first_step_;
    Level own = heap_->level;
    Level total = total_;
    uint64_t ended = 0;
    uint64_t deaths = 0;
    Step step = next_step();
    for (const Row& row : std::span(free_rows(), count)) {
        const uint64_t ends = row.kind >= RowKind::kFree ? 1 : 0;
        const uint64_t sign = 1 - 2 * ends;
        const uint64_t size = row.block.size;
        SiteTotal& site = totals[index_of(row.block.site)];
        site.live_bytes += sign * size;
        site.live_blocks += sign;
        site.allocated_bytes += (1 - ends) * size;
        site.allocations += 1 - ends;
        ended += ends;
        deaths += row.block.placed < first_step ? 1 : 0;
        own.last += sign * size;
        total.last += sign * size & total_mask;
        if (row.kind == RowKind::kRelease) {
            ++consequences_;
        } else {
            own.observe(step);
            total.observe(step);
        }
        ++step;
    }
    heap_->level = own;
    total_ = total;
    live_blocks_ += count - 2 * ended;
    allocations_ += (count - ended) & total_mask;
    chunk_deaths_ += deaths;
    open_rows_ += count;
}

void TraceWriter::account(RowKind kind, HeapId heap, uint64_t change) {
    if (heap != heap_id_) switch_heap(heap);
    heap_->level.last += change;
    total_.last += change & heap_->total_mask;
    if (completes_event(kind)) {
        heap_->level.observe(next_step());
        total_.observe(next_step());
    } else {
        ++consequences_;
    }
    ++open_rows_;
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

void TraceWriter::note(Note note) {
    note.step = next_step();
    note.event = events();
    note.time = time_;
    note.thread = thread_;
    *free_rows() = {{}, time_, thread_, {}, RowKind::kNote};
    account(RowKind::kNote, note.heap, 0);
    // Only texts can make the notes of one chunk long. An anomaly has none, and may be found in the middle of
    // a batch, where a section would make the file depend on the size of batches.
    const bool has_text = !note.text.empty();
    if (consumer_ != nullptr) {
        diverted_notes_.push_back(std::move(note));
        if (has_text && diverted_notes_.size() >= kMaxDivertedNotes) pass_on();
        return;
    }
    note.stack = definitions_.stored(note.stack);
    notes_.add(std::move(note));
    if (has_text && notes_.bytes() >= kDefaultPartBytes) write_notes();
}

void TraceWriter::pass_on() {
    definitions_.discard_unwritten();
    consumer_->take(std::span(rows_.get(), open_rows_).subspan(std::exchange(rows_passed_on_, open_rows_)),
                    diverted_notes_);
    diverted_notes_.clear();
}

std::optional<Ticks> TraceWriter::open_since() const {
    return open_rows_ == 0 ? std::nullopt : std::optional(rows_[0].time);
}

void TraceWriter::close_chunk() {
    if (open_rows_ == 0) return;
    consumer_ != nullptr ? pass_on() : write_notes();

    ChunkSummary sums{.first_event = std::exchange(chunk_first_event_, events())};
    sums.events = events() - sums.first_event;
    sums.allocations = std::exchange(allocations_, 0);
    earlier_peak_ = peak_bytes();
    sums.total = std::exchange(total_, {.last = total_.last});
    std::vector<HeapLevel> levels;
    for (const HeapId heap : std::exchange(chunk_heaps_, {})) {
        HeapState& state = heaps_[index_of(heap)];
        if (heap != HeapId::kNone) levels.push_back({heap, state.level});
        state = {.level = {.last = state.level.last}};
    }
    heap_id_ = kNoHeap;
    if (consumer_ == nullptr) write_chunk(sums, std::move(levels));
    chunk_first_step_ += std::exchange(open_rows_, 0);
    rows_passed_on_ = 0;
    census_schedule_.count_deaths(std::exchange(chunk_deaths_, 0));
    set_row_limit();
    if (consumer_ != nullptr) return consumer_->close_chunk();
    if (++chunks_since_totals_ == tuning_.chunks_per_totals) write_totals(false);
}

void TraceWriter::write_chunk(const ChunkSummary& sums, std::vector<HeapLevel> heaps) {
    const std::span rows(rows_.get(), open_rows_);
    if (definitions_.has_other_stored_ids()) {
        for (Row& row : rows) {
            if (row.kind == RowKind::kNote) continue;
            row.block.site = definitions_.stored(row.block.site);
            row.stack = definitions_.stored(row.stack);
        }
    }
    auto chunk = std::make_shared<EncodedChunk>();
    size_t bytes = kChunkFramingBytes + heaps.size() * kMaxEncodedRowBytes;
    const BackgroundTask encoding = encode(
        [chunk, owner = rows_, rows, first = chunk_first_step_, sums, heaps = std::move(heaps)]() mutable {
            *chunk = encode_chunk(first, rows);
            chunk->summary.first_event = sums.first_event;
            chunk->summary.events = sums.events;
            chunk->summary.allocations = sums.allocations;
            chunk->summary.total = sums.total;
            chunk->detail.heaps = std::move(heaps);
        });
    const bool is_encoded = encoding.is_done();
    if (is_encoded) {
        bytes += packed_bytes(chunk->columns) + packed_bytes(chunk->deaths);
    } else {
        bytes +=
            rows.size() * (tuning_.max_bytes != UINT64_MAX ? kMaxEncodedRowBytes : kUsualEncodedRowBytes);
        rows_ = encoders_.exchange(std::move(rows_), encoding, buffer_rows_);
    }
    queue_.submit(
        [chunk, encoding](SectionFile& file) {
            encoding.wait();
            chunk->write(file);
        },
        bytes, is_encoded ? WriteQueue::Effort::kQuick : WriteQueue::Effort::kSlow);
}

}  // namespace memreel::store
