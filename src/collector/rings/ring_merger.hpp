#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "collector/rings/record_view.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {

// Puts the records of all rings of one image into one order, in which no record comes before any
// that had been published when it was made. It never waits for a ticket that is taken but not yet
// published: nothing can have depended on that record.
class RingMerger {
public:
    // Every ring that was in use when `limit` was read must be added before start_round(limit).
    void add_ring(ring::RingHeader& header, size_t bytes);
    size_t rings() const { return rings_.size(); }

    // A round has the records that are visible now and have a ticket below `limit`.
    void start_round(ring::Word limit);
    // The next few records of the round, valid until the next call. Empty at its end.
    std::span<const RecordView> next_batch();

    // The first record of a kind that follows `after` on its ring, if it is published and not yet passed.
    std::optional<RecordView> find_after(const RecordView& after, ring::Kind kind) const;

private:
    struct Ring {
        ring::RingHeader* header;
        uint64_t mask;
        uint64_t position = 0;  // of the first record in no batch yet
        uint64_t passed = 0;    // of the first record that is in the current batch or in none
        uint64_t tail = 0;      // what the writer has been told
        uint64_t head = 0;

        const ring::Word* at(uint64_t where) const { return header->words() + (where & mask); }
        uint64_t load_head() const;
        void release();
    };
    struct Waiting {
        ring::Word first;
        uint32_t ring;

        bool operator<(const Waiting& other) const { return ring::ticket_before(other.first, first); }
    };

    RecordView view(uint32_t index, uint64_t position, uint64_t head, ring::Word first) const;
    void enqueue(uint32_t index);

    std::vector<Ring> rings_;
    std::vector<Waiting> queue_;  // a heap, with the lowest ticket on top
    std::vector<uint32_t> in_batch_;
    ring::Word limit_ = 0;
    std::array<RecordView, 256> batch_{};
};

}  // namespace memreel::collector
