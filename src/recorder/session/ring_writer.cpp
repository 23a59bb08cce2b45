#include "recorder/session/ring_writer.hpp"

#include "recorder/session/session.hpp"

namespace memreel::recorder {

void RingWriter::open(ring::Control& control, ring::RingHeader& header, size_t bytes) {
    control_ = &control;
    header_ = &header;
    words_ = header.words();
    mask_ = bytes / sizeof(Word) - 1;
    position_ = 0;
    limit_ = mask_ / 4;
    use_tsc_ = control.options.use_tsc;
}

void RingWriter::write_with_text(Kind kind, uint32_t stack, std::initializer_list<Word> fields,
                                 std::initializer_list<std::string_view> texts) {
    size_t count = fields.size();
    for (const std::string_view text : texts)
        count += ring::text_words(std::min(text.size(), ring::kMaxTextBytes));
    Word* out = std::copy(fields.begin(), fields.end(), reserve(count));
    for (const std::string_view text : texts) {
        const size_t size = *out = std::min(text.size(), ring::kMaxTextBytes);
        std::copy_n(text.data(), size, reinterpret_cast<char*>(out + 1));
        out += ring::text_words(size);
    }
    publish(kind, stack, count);
}

void ring_doorbell(ring::Control& control) {
    if (control.doorbell.exchange(ring::Doorbell::kRung) == ring::Doorbell::kCollectorAsleep) {
        system_call(SYS_futex, &control.doorbell, FUTEX_WAKE, 1);
    }
}

void RingWriter::make_room(size_t words) {
    const uint64_t size = mask_ + 1;
    wake_collector();
    const bool full = position_ + words - header_->tail.load() > size;
    if (!control_->collector_listens() || (full && !wait_for_tail(position_ + words - size))) {
        // No one reads any more, so the record in hand may overwrite anything.
        return session.stop();
    }
    limit_ = std::min(header_->tail.load() + size, position_ + words + size / 4);
}

bool RingWriter::wait_for_tail(uint64_t wanted) {
    const uint64_t began = ring::read_clock(false);
    const timespec look_again{0, 50'000'000};
    while (control_->collector_listens()) {
        header_->writer_waits.store(1);
        if (header_->tail.load() >= wanted) {
            control_->stalled_nanoseconds += ring::read_clock(false) - began;
            return true;
        }
        system_call(SYS_futex, &header_->writer_waits, FUTEX_WAIT, 1, &look_again);
    }
    return false;
}

}  // namespace memreel::recorder
