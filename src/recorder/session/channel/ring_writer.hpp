#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "recorder/linking/libc.hpp"
#include "recorder/session/channel/channel.hpp"
#include "recorder/session/clock.hpp"
#include "recorder/system.hpp"
#include "ring/clock.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

using ring::Kind;
using ring::Word;

// The writing end of one ring; ring::RingHeader explains the protocol. A ring that fills up grows if it
// may, and otherwise blocks while the collector lives. Writing never fails: once no one reads, records go
// to a scratch buffer. Lives in zeroed memory.
class RingWriter {
public:
    // Adds a ring to the channel. False if there is no memory for it.
    bool open(Channel& channel);
    // From now on a record of this many fields needs no more memory. False if there is none for that.
    bool grow_for(size_t fields);
    // Catches up with `counter_may_fault`.
    void choose_clock() { reads_counter_ = control_->options.use_counter && !counter_may_fault; }
    // In a forked child: the writer must not turn to the channel again, which is about to be the child's.
    void disown() { is_disowned_ = true; }

    template <class... Fields>
    MEMREEL_INLINE void write(Kind kind, uint32_t stack, Fields... fields) {
        // Another thread may have the ticket's cache line. Reading the clock is slow, and covers that wait.
        prefetch_for_write(&control_->ticket);
        const uint64_t clock = now();
        Word* out = reserve(sizeof...(fields));
        const uint64_t position = position_;
        size_t count = 0;
        ((out[count++] = static_cast<Word>(fields)), ...);
        publish_at(out - ring::kHeaderWords, position, kind, stack, count, clock);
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
        publish_at(words_ + (position_ & mask_), position_, kind, stack, fields, clock);
    }

    // For what the collector should see soon.
    void wake_collector() { channel_->ring_doorbell(); }
    ring::RingHeader& header() const { return *header_; }

private:
    static constexpr size_t kPrefetchWords = 64;

    MEMREEL_INLINE uint64_t now() const {
        if (reads_counter_) [[likely]] {
            return ring::read_clock(true);
        }
        return read_clock_safely(control_->options.use_counter);
    }

    // It is given the position, which the compiler would otherwise load again after each store to the record.
    MEMREEL_INLINE void publish_at(Word* record, uint64_t position, Kind kind, uint32_t stack, size_t fields,
                                   uint64_t clock) {
        record[1] = ring::second_word(clock, stack);
        record[0] = ring::first_word(take_ticket(), ring::kHeaderWords + fields, kind);
        position_ = position + ring::kHeaderWords + fields;
        // Pairs with the acquire in RingMerger::Ring::load_head.
        header_->head.store(position_, std::memory_order_release);
        // The collector read the lines ahead last, and taking them back is slow unless begun early.
        prefetch_for_write(record + kPrefetchWords);
    }

    // It releases, and pairs with the acquire in SharedRings::start_round.
    MEMREEL_INLINE Word take_ticket() {
        if (is_single_threaded()) return fetch_add_in_one_thread(control_->ticket, ring::kTicketStep);
        return fetch_add_contended(control_->ticket, ring::kTicketStep);
    }

    size_t buffer_words() const { return mask_ + 1; }
    bool takes_record(size_t words) const;
    uint64_t load_tail() const;
    bool is_read();
    void make_room(size_t words);
    bool grow(size_t words, Demand demand);
    void use_buffer(Arena::Piece piece, size_t bytes);
    bool wait_for_tail(uint64_t wanted);
    void write_to_scratch();

    Word* words_;
    uint64_t mask_;
    uint64_t position_;
    // Up to here there is room. It is never further ahead than the largest record that the buffer takes.
    uint64_t limit_;
    ring::RingHeader* header_;
    ring::Control* control_;
    bool reads_counter_;
    bool may_grow_;
    bool is_disowned_;
    uint32_t buffer_count_;
    uint64_t first_position_;  // of the present buffer
    Channel* channel_;
};

}  // namespace memreel::recorder
