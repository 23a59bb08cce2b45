#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "recorder/linking/libc.hpp"
#include "recorder/system.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

using ring::Kind;
using ring::Word;

void ring_doorbell(ring::Control& control);

// The writing end of one thread's ring. A full ring blocks while the collector lives.
class RingWriter {
public:
    void open(ring::Control& control, ring::RingHeader& header, size_t bytes);

    template <class... Fields>
    MEMREEL_INLINE void write(Kind kind, uint32_t stack, Fields... fields) {
        write_at(now(), kind, stack, fields...);
    }

    MEMREEL_INLINE uint64_t now() const { return ring::read_clock(use_tsc_); }

    template <class... Fields>
    MEMREEL_INLINE void write_at(uint64_t clock, Kind kind, uint32_t stack, Fields... fields) {
        Word* out = reserve(sizeof...(fields));
        size_t count = 0;
        ((out[count++] = static_cast<Word>(fields)), ...);
        publish(kind, stack, count, clock);
    }

    // Texts are cut to ring::kMaxTextBytes.
    void write_with_text(Kind kind, uint32_t stack, std::initializer_list<Word> fields,
                         std::initializer_list<std::string_view> texts);

    // Room for a record's fields, to be filled and then published.
    MEMREEL_INLINE Word* reserve(size_t fields) {
        if (position_ + ring::kHeaderWords + fields > limit_) [[unlikely]] {
            make_room(ring::kHeaderWords + fields);
        }
        return words_ + (position_ & mask_) + ring::kHeaderWords;
    }

    MEMREEL_INLINE void publish(Kind kind, uint32_t stack, size_t fields) {
        publish(kind, stack, fields, now());
    }

    MEMREEL_INLINE void publish(Kind kind, uint32_t stack, size_t fields, uint64_t clock) {
        Word* record = words_ + (position_ & mask_);
        record[1] = ring::second_word(clock, stack);
        record[0] = ring::first_word(take_ticket(), ring::kHeaderWords + fields, kind);
        position_ += ring::kHeaderWords + fields;
        header_->head.store(position_, std::memory_order_release);
        // The collector read these lines last, so taking them back is slow unless begun early.
        prefetch_for_write(record + kPrefetchWords);
    }

    // For what the collector should see soon.
    void wake_collector() { ring_doorbell(*control_); }
    ring::RingHeader& header() const { return *header_; }

private:
    static constexpr size_t kPrefetchWords = 64;

    MEMREEL_INLINE Word take_ticket() {
        std::atomic<Word>& next = control_->ticket;
        if (!is_single_threaded()) return next.fetch_add(ring::kTicketStep, std::memory_order_acq_rel);
        const Word ticket = next.load(std::memory_order_relaxed);
        next.store(ticket + ring::kTicketStep, std::memory_order_release);
        return ticket;
    }

    void make_room(size_t words);
    bool wait_for_tail(uint64_t wanted);

    Word* words_;
    uint64_t mask_;
    uint64_t position_;
    uint64_t limit_;  // the next position at which to look at the collector
    ring::RingHeader* header_;
    ring::Control* control_;
    bool use_tsc_;
};

}  // namespace memreel::recorder
