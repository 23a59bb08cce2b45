#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "collector/rings/record_view.hpp"
#include "collector/rings/shared_file.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {

// Merges the rings of one image by ticket, in rounds. No record comes before any that had been published
// when it was made; ring::Control says why that holds, and why it is enough.
//
//   ring 0   1  2  5 | 9          limit = 8, and 6 is taken but not yet published
//   ring 1   3  4    |            this round:  1 2 3 4 5 7
//   ring 2   7       | 8          next round:  6 8 9
//
// Tickets are consecutive but for the few that are unpublished, so no records need be compared. A batch is a
// window of tickets, and each ring puts its records straight into their places in it.
class RingMerger {
public:
    // Every ring that was in use when `limit` was read must be added before start_round(limit).
    // `file` holds the ring's buffers.
    void add_ring(ring::RingHeader& header, SharedFile& file);
    size_t rings() const { return rings_.size(); }

    // A round has the records that are visible now and have a ticket below `limit`.
    void start_round(ring::Word limit);
    // A ring was over half full when the round began, so its thread waits or soon will.
    bool is_behind() const { return is_behind_; }
    // The next few records of the round, valid until the next call. Empty at its end.
    std::span<const RecordView> next_batch();

    // The first record of a kind that follows `after` on its ring, if it is published and not yet passed.
    std::optional<RecordView> find_after(const RecordView& after, ring::Kind kind) const;

private:
    using Instant = std::chrono::steady_clock::time_point;

    // A checked copy of a ring::RingHeader::Buffer.
    struct Buffer {
        const ring::Word* words = nullptr;
        uint64_t mask = 0;
        uint64_t end = 0;  // the position at which the next buffer takes over

        const ring::Word* at(uint64_t position) const { return words + (position & mask); }
    };
    struct Ring {
        ring::RingHeader* header;
        SharedFile* file;
        Buffer current;         // the one with `position` in it, whenever that is not `head`
        uint64_t position = 0;  // of the first record in no batch yet
        uint64_t passed = 0;    // of the first record that is in the current batch or in none
        uint64_t tail = 0;      // what the writer has been told
        uint64_t head = 0;
        Instant woken;  // when its writer last had no need to wait
        mutable std::vector<Buffer> buffers;

        // Also learns the buffers that lead up to it.
        uint64_t load_head() const;
        const Buffer& buffer_at(uint64_t where) const;
        void free_passed(Instant now);
    };
    struct Waiting {
        ring::Word first;
        uint32_t ring;

        bool operator<(const Waiting& other) const { return ring::ticket_before(other.first, first); }
    };

    void enqueue(uint32_t index);
    size_t place_records(uint32_t index, ring::Word first, ring::Word window, size_t tickets,
                         size_t& last_place);
    std::span<const RecordView> close_gaps(size_t records, size_t places);

    std::vector<Ring> rings_;
    std::vector<Waiting> queue_;  // a heap, with the lowest ticket on top
    std::vector<uint32_t> in_batch_;
    ring::Word limit_ = 0;
    bool is_behind_ = false;
    std::array<RecordView, 256> batch_{};
};

}  // namespace memreel::collector
