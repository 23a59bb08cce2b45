#include "collector/rings/ring_merger.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.hpp"

namespace memreel::collector {
namespace {

using ring::Word;

// Another core wrote these lines, and the hardware's own prefetcher asks for them too late.
constexpr size_t kPrefetchWords = 128;

// A ring with fewer unread words is just small, and will grow.
constexpr size_t kBusyWords = 8192;

// Where events are slow to take, or many rings have their turn in between, much room is long in coming. After
// this time a writer gets what there is.
constexpr std::chrono::milliseconds kLongestWait{2};

constexpr auto& kBufferBytes = ring::RingHeader::kBufferBytes;
constexpr size_t kMaxUnreadWords =
    std::accumulate(kBufferBytes.begin(), kBufferBytes.end(), size_t{0}) / sizeof(Word);

// `end` is the position at which the published records of this buffer end. The view is filled in place, as a
// copy of one that has just been written in pieces stalls the processor for longer than all else here takes.
inline void view_record(uint32_t index, const Word* words, uint64_t position, uint64_t end, Word first,
                        RecordView& view) {
    const size_t length = ring::words_of(first);
    if (length < ring::kHeaderWords || length > end - position) [[unlikely]] {
        throw_overwritten();
    }
    view.words = words;
    view.end_position = position + length;
    view.ring = index;
    view.length = static_cast<uint16_t>(length);
    view.kind = ring::kind_of(first);
}

size_t place_of(Word first, Word window) { return (first - window) / ring::kTicketStep; }

}  // namespace

void throw_overwritten() { throw Error("the program has overwritten the recorder's memory"); }

uint64_t RingMerger::Ring::load_head() const {
    // Both pair with the writer's releases in RingWriter.
    const uint64_t value = header->head.load(std::memory_order_acquire);
    const uint32_t count = header->buffer_count.load(std::memory_order_acquire);
    if (value - position > kMaxUnreadWords || count == 0 || count > kBufferBytes.size()) throw_overwritten();
    while (buffers.size() < count) {
        const auto [first_position, offset, bytes] = header->buffers[buffers.size()];
        if (!std::has_single_bit(bytes) || bytes < kBufferBytes.front() || offset % sizeof(Word) != 0)
            throw_overwritten();
        const void* words = file->at(offset, bytes + ring::kMaxOverrunBytes);
        if (!buffers.empty()) buffers.back().end = first_position;
        buffers.push_back({static_cast<const Word*>(words), bytes / sizeof(Word) - 1, UINT64_MAX});
    }
    return value;
}

const RingMerger::Buffer& RingMerger::Ring::buffer_at(uint64_t where) const {
    return *std::find_if(buffers.begin(), buffers.end() - 1,
                         [&](const Buffer& buffer) { return where < buffer.end; });
}

void RingMerger::Ring::free_passed(Instant now) {
    header->tail.store(tail = passed);
    if (header->writer_waits.load() != 0) {
        // A writer that is woken for very little room would soon wait again.
        if (head - tail > buffers.back().mask / 8 * 7 && now - woken < kLongestWait) return;
        header->writer_waits.store(0);
        wake_futex(&header->writer_waits);
    }
    woken = now;
}

void RingMerger::add_ring(ring::RingHeader& header, SharedFile& file) { rings_.push_back({&header, &file}); }

void RingMerger::start_round(Word limit) {
    limit_ = limit;
    is_behind_ = false;
    for (uint32_t index = 0; index < rings_.size(); ++index) {
        Ring& ring = rings_[index];
        ring.head = ring.load_head();
        if (ring.position == ring.head) continue;
        is_behind_ = is_behind_ || ring.head - ring.position > kBusyWords + ring.buffers.back().mask / 2;
        ring.current = ring.buffer_at(ring.position);
        enqueue(index);
    }
}

void RingMerger::enqueue(uint32_t index) {
    Ring& ring = rings_[index];
    if (ring.position == ring.head) return;
    if (ring.position == ring.current.end) [[unlikely]] {
        ring.current = ring.buffer_at(ring.position);
    }
    const Word first = *ring.current.at(ring.position);
    if (!ring::ticket_before(first, limit_)) return;
    queue_.push_back({first, index});
    std::push_heap(queue_.begin(), queue_.end());
}

std::span<const RecordView> RingMerger::next_batch() {
    const Instant now = std::chrono::steady_clock::now();
    for (const uint32_t index : in_batch_) {
        Ring& ring = rings_[index];
        ring.passed = ring.position;
        const bool done =
            ring.position == ring.head || !ring::ticket_before(*ring.current.at(ring.position), limit_);
        // Each store of the tail costs the writer a cache miss, so they are few.
        if (done || ring.passed - ring.tail > ring.current.mask / 16 || now - ring.woken >= kLongestWait)
            ring.free_passed(now);
    }
    in_batch_.clear();

    if (queue_.empty()) return {};

    const Word window = queue_.front().first & ~(ring::kTicketStep - 1);
    const size_t tickets = std::min<size_t>(batch_.size(), place_of(limit_, window));
    size_t records = 0;
    size_t last_place = 0;
    size_t runs = 0;
    do {
        ++runs;
        std::pop_heap(queue_.begin(), queue_.end());
        const auto [first, index] = queue_.back();
        queue_.pop_back();
        if (rings_[index].passed == rings_[index].position) in_batch_.push_back(index);
        records += place_records(index, first, window, tickets, last_place);
        enqueue(index);
    } while (!queue_.empty() && place_of(queue_.front().first, window) < tickets);
    // Only within one run are tickets known to differ. Two equal ones would hide a gap.
    if (runs == 1 && records == last_place + 1) return std::span(batch_).first(records);
    return close_gaps(records, last_place + 1);
}

// Places the ring's records, as far as they are in the window and in one buffer. Returns their number.
size_t RingMerger::place_records(uint32_t index, Word first, Word window, size_t tickets,
                                 size_t& last_place) {
    Ring& ring = rings_[index];
    const Buffer buffer = ring.current;
    const uint64_t end = std::min(ring.head, buffer.end);
    uint64_t position = ring.position;
    size_t records = 0;
    size_t place = place_of(first, window);
    if (place >= tickets) throw_overwritten();
    while (true) {
        RecordView& record = batch_[place];
        view_record(index, buffer.at(position), position, end, first, record);
        __builtin_prefetch(record.words + kPrefetchWords);
        position = record.end_position;
        ++records;
        if (position == end) break;
        const size_t next_place = place_of(first = *buffer.at(position), window);
        // A ring's tickets rise, unless the program has overwritten them.
        if (next_place >= tickets || next_place <= place) break;
        place = next_place;
    }
    last_place = std::max(last_place, place);
    ring.position = position;
    return records;
}

// The places of unpublished tickets hold no record, or one of an earlier batch, which its ring has passed.
std::span<const RecordView> RingMerger::close_gaps(size_t records, size_t places) {
    const std::span batch = std::span(batch_).first(places);
    const auto gaps = std::ranges::remove_if(
        batch, [&](const RecordView& record) { return record.end_position <= rings_[record.ring].passed; });
    // Two records had one ticket.
    if (places - gaps.size() != records) throw_overwritten();
    return batch.first(records);
}

std::optional<RecordView> RingMerger::find_after(const RecordView& after, ring::Kind kind) const {
    const Ring& ring = rings_[after.ring];
    const uint64_t head = ring.load_head();
    for (uint64_t position = std::max(after.end_position, ring.passed); position != head;) {
        const Buffer& buffer = ring.buffer_at(position);
        const Word* words = buffer.at(position);
        RecordView record{};
        view_record(after.ring, words, position, std::min(head, buffer.end), *words, record);
        if (record.kind == kind) return record;
        position = record.end_position;
    }
    return std::nullopt;
}

}  // namespace memreel::collector
