#include "collector/rings/ring_merger.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "collector/rings/shared_rings.hpp"

namespace memreel::collector {
namespace {

using ring::Word;

// Another core wrote these lines, which takes the hardware's own prefetcher too long.
constexpr size_t kPrefetchWords = 128;

}  // namespace

void throw_overwritten() { throw Error("the program has overwritten the recorder's memory"); }

uint64_t RingMerger::Ring::load_head() const {
    const uint64_t value = header->head.load(std::memory_order_acquire);
    if (value - position > mask + 1) throw_overwritten();
    return value;
}

void RingMerger::Ring::release() {
    header->tail.store(tail = passed);
    // A writer that is woken for less would soon wait again.
    if (head - tail <= mask / 2 && header->writer_waits.load() != 0) {
        header->writer_waits.store(0);
        wake_futex(&header->writer_waits);
    }
}

void RingMerger::add_ring(ring::RingHeader& header, size_t bytes) {
    rings_.push_back({&header, bytes / sizeof(Word) - 1});
}

void RingMerger::start_round(Word limit) {
    limit_ = limit;
    for (uint32_t index = 0; index < rings_.size(); ++index) {
        rings_[index].head = rings_[index].load_head();
        enqueue(index);
    }
}

void RingMerger::enqueue(uint32_t index) {
    const Ring& ring = rings_[index];
    if (ring.position == ring.head) return;
    const Word first = *ring.at(ring.position);
    if (!ring::ticket_before(first, limit_)) return;
    queue_.push_back({first, index});
    std::push_heap(queue_.begin(), queue_.end());
}

inline RecordView RingMerger::view(uint32_t index, uint64_t position, uint64_t head, Word first) const {
    const size_t length = ring::words_of(first);
    if (length < ring::kHeaderWords || length > head - position) [[unlikely]] {
        throw_overwritten();
    }
    return {rings_[index].at(position), position + length, index, static_cast<uint16_t>(length),
            ring::kind_of(first)};
}

std::span<const RecordView> RingMerger::next_batch() {
    for (const uint32_t index : in_batch_) {
        Ring& ring = rings_[index];
        ring.passed = ring.position;
        const bool done = ring.position == ring.head || !ring::ticket_before(*ring.at(ring.position), limit_);
        if (done || ring.passed - ring.tail > ring.mask / 16) ring.release();
    }
    in_batch_.clear();

    RecordView* out = batch_.data();
    while (out != batch_.end() && !queue_.empty()) {
        std::pop_heap(queue_.begin(), queue_.end());
        auto [first, index] = queue_.back();
        queue_.pop_back();
        const Word until = queue_.empty() ? limit_ : queue_.front().first;
        Ring& ring = rings_[index];
        if (ring.passed == ring.position) in_batch_.push_back(index);
        uint64_t position = ring.position;
        do {
            *out = view(index, position, ring.head, first);
            __builtin_prefetch(out->words + kPrefetchWords);
            position = out->end_position;
        } while (++out != batch_.end() && position != ring.head &&
                 ring::ticket_before(first = *ring.at(position), until));
        ring.position = position;
        enqueue(index);
    }
    return {batch_.data(), out};
}

std::optional<RecordView> RingMerger::find_after(const RecordView& after, ring::Kind kind) const {
    const Ring& ring = rings_[after.ring];
    const uint64_t head = ring.load_head();
    for (uint64_t position = std::max(after.end_position, ring.passed); position != head;) {
        const RecordView record = view(after.ring, position, head, *ring.at(position));
        if (record.kind == kind) return record;
        position = record.end_position;
    }
    return std::nullopt;
}

}  // namespace memreel::collector
