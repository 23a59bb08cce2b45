#pragma once

#include <vector>

#include "model/residency.hpp"

namespace memreel::query {

// Counts each resident byte once. A page starts out with an owner, such as malloc's main heap. If a block
// touches the page, it moves to the block's holder (a call stack): the block's part as live bytes, what the
// allocator added to reach a size class as rounding, and the rest as pinned space, which cannot go back to
// the kernel while the block lives.
class PageLedger {
public:
    struct Run {
        Range pages;
        size_t owner;
    };
    // What the blocks of one holder come to.
    struct Holding {
        uint64_t resident_bytes = 0;
        uint64_t pinned_bytes = 0;
        uint64_t absent_bytes = 0;
        uint64_t rounding_bytes = 0;  // that are resident
    };

    // The runs are disjoint, whole pages, and in address order.
    PageLedger(std::vector<Run> runs, size_t owners, size_t holders, uint64_t page_size);

    // In order of address. Bytes that an earlier block covers are not counted again.
    void add_block(Range block, size_t holder) { add_block(block, holder, block); }
    // `slot` is all that the allocator has set aside for the block. It is an estimate, and yields to the
    // neighbours.
    void add_block(Range block, size_t holder, Range slot);
    void finish();

    // The bytes of the pages that no block touches.
    const std::vector<uint64_t>& left_to_owners() const { return owners_; }
    const std::vector<Holding>& holdings() const { return holdings_; }

private:
    // It waits until the next one shows how far its slot can reach.
    struct Waiting {
        Range block;
        size_t holder = 0;
        Range slot;
    };

    void enter_waiting(uint64_t next_block);
    void add_resident(Range bytes, size_t owner, size_t holder);
    void close_page();

    uint64_t page_size_;
    std::vector<Run> runs_;
    size_t next_run_ = 0;
    std::vector<uint64_t> owners_;
    std::vector<Holding> holdings_;
    Waiting waiting_;
    uint64_t open_page_ = UINT64_MAX;
    std::vector<std::pair<size_t, uint64_t>> on_open_page_;  // holder, bytes
};

}  // namespace memreel::query
