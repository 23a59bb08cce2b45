#include "recorder/session/channel/ring_writer.hpp"

#include <new>

namespace memreel::recorder {
namespace {

constexpr auto& kBufferBytes = ring::RingHeader::kBufferBytes;
// A ring that grows with fewer unread words than this can wait for the collector's next look.
constexpr size_t kWordsWorthWaking = 2048;

// Where all writers without a reader write, over each other.
constinit struct {
    ring::RingHeader header;
    std::array<Word, ring::kMaxRecordWords + 1> words{};
} scratch;

constexpr size_t with_overrun(size_t bytes) { return bytes + ring::overrun_bytes(bytes); }

}  // namespace

bool RingWriter::open(Channel& channel) {
    constexpr size_t kHeaderBytes = sizeof(ring::RingHeader);
    const Arena::Piece piece =
        channel.memory().take(kHeaderBytes + with_overrun(kBufferBytes.front()), Demand::kRequired);
    if (piece.address == nullptr) return false;
    channel_ = &channel;
    control_ = &channel.control();
    header_ = new (piece.address) ring::RingHeader;
    may_grow_ = true;
    choose_clock();
    use_buffer({header_ + 1, piece.offset + kHeaderBytes}, kBufferBytes.front());
    channel.add_ring(*header_, piece.offset);
    return true;
}

void RingWriter::write_with_text(Kind kind, uint32_t stack, std::initializer_list<Word> fields,
                                 std::initializer_list<std::string_view> texts) {
    size_t count = fields.size();
    for (const std::string_view text : texts)
        count += ring::text_words(std::min(text.size(), ring::kMaxTextBytes));
    Word* out = std::copy(fields.begin(), fields.end(), reserve(count));
    for (const std::string_view text : texts) {
        const size_t size = std::min(text.size(), ring::kMaxTextBytes);
        *out = size;
        std::copy_n(text.data(), size, reinterpret_cast<char*>(out + 1));
        out += ring::text_words(size);
    }
    publish(kind, stack, count);
}

bool RingWriter::takes_record(size_t words) const {
    return words * sizeof(Word) <= ring::overrun_bytes(buffer_words() * sizeof(Word));
}

// What is still unread in earlier buffers takes no room in this one.
uint64_t RingWriter::load_tail() const { return std::max(header_->tail.load(), first_position_); }

bool RingWriter::is_read() {
    if (is_disowned_) return false;
    if (!channel_->collector_listens()) channel_->close(ring::Departure::kCollectorGone);
    return channel_->is_open();
}

bool RingWriter::grow_for(size_t fields) {
    const size_t words = ring::kHeaderWords + fields;
    return is_read() && (takes_record(words) || grow(words, Demand::kRequired));
}

// A thread is busy if it fills a good part of its buffer between two of the collector's looks. Only a busy
// one grows its ring or makes a system call.
void RingWriter::make_room(size_t words) {
    if (!is_read()) return write_to_scratch();
    if (!takes_record(words)) {
        if (grow(words, Demand::kRequired)) return;
        channel_->close(ring::Departure::kNoMemory);
        return write_to_scratch();
    }
    const uint64_t size = buffer_words();
    const uint64_t tail = load_tail();
    const uint64_t busy_at = tail + (may_grow_ ? size / 2 : size / 4);
    if (position_ + words <= busy_at) {
        limit_ = busy_at;
        return;
    }
    if (may_grow_ && (may_grow_ = grow(words, Demand::kOptional))) {
        if (position_ - tail >= kWordsWorthWaking) wake_collector();
        return;
    }
    wake_collector();
    if (position_ + words > tail + size && !wait_for_tail(position_ + words - size))
        return write_to_scratch();
    limit_ = std::min(load_tail() + size, position_ + std::max(words, size / 4));
}

bool RingWriter::grow(size_t words, Demand demand) {
    const auto* bytes = std::ranges::find_if(kBufferBytes, [&](size_t candidate) {
        return candidate > buffer_words() * sizeof(Word) &&
               words * sizeof(Word) <= ring::overrun_bytes(candidate);
    });
    if (bytes == kBufferBytes.end() || (*bytes == kBufferBytes.back() && !channel_->claim_largest_buffer()))
        return false;
    const Arena::Piece piece = channel_->memory().take(with_overrun(*bytes), demand);
    if (piece.address == nullptr) return false;
    use_buffer(piece, *bytes);
    return true;
}

void RingWriter::use_buffer(Arena::Piece piece, size_t bytes) {
    header_->buffers[buffer_count_++] = {position_, piece.offset, bytes};
    // Pairs with the acquire in RingMerger::Ring::load_head.
    header_->buffer_count.store(buffer_count_, std::memory_order_release);
    words_ = static_cast<Word*>(piece.address);
    mask_ = bytes / sizeof(Word) - 1;
    first_position_ = position_;
    limit_ = position_ + ring::overrun_bytes(bytes) / sizeof(Word);
}

bool RingWriter::wait_for_tail(uint64_t wanted) {
    const uint64_t began = monotonic_nanoseconds();
    // No one wakes a writer when the collector dies.
    const timespec look_again{0, 50'000'000};
    while (is_read()) {
        header_->writer_waits.store(1);
        if (header_->tail.load() >= wanted) {
            control_->stalled_nanoseconds += monotonic_nanoseconds() - began;
            return true;
        }
        system_call(SYS_futex, &header_->writer_waits, FUTEX_WAIT, 1, &look_again);
    }
    return false;
}

void RingWriter::write_to_scratch() {
    header_ = &scratch.header;
    words_ = scratch.words.data();
    mask_ = 0;
    limit_ = UINT64_MAX;
}

}  // namespace memreel::recorder
