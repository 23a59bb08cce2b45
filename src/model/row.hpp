#pragma once

#include "model/ids.hpp"

namespace memreel::inline model {

// One allocation.
struct Block {
    uint64_t address = 0;
    uint64_t size = 0;
    Step placed = 0;  // the row that put it at this address; no two blocks share one
    Step birth = 0;   // the row that allocated it: earlier than `placed` after a move or split
    SiteId site{};
    float weight = 1;  // how many blocks it stands for in a sampled trace; not stored

    // bytes() and count() are what the block adds to any sum. A weight of 2.3 counts as 3 blocks three times
    // in ten and otherwise as 2, which keeps counts unbiased. A hash of `birth` decides, so that the block's
    // allocation and its free agree.
    uint64_t bytes() const {
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and a call would slow every loop
        return weight == 1 ? size : static_cast<uint64_t>(static_cast<double>(size) * weight + 0.5);
    }
    uint64_t count() const {
        return weight == 1 ? 1
                           : static_cast<uint64_t>(
                                 weight + static_cast<double>(birth * 0x9e3779b97f4a7c15 >> 40) * 0x1p-24);
    }

    // The sum saturates, because an imported trace may have any size.
    uint64_t end() const { return address + size < address ? UINT64_MAX : address + size; }
    bool operator==(const Block&) const = default;
};

// A trace is a sequence of rows. A row begins one block, ends one block or does neither, so a query can undo
// any row by itself and move backward in time.
//
// An event that changes several blocks takes several rows. First come its consequences: kRelease ends a
// block, and kRemain begins what is left of a mapping, or was there before an attach. One row of another kind
// then completes the event.
//
//   reallocation    kRelease kReallocate
//   heap reset      kRelease kRelease ... kNote
//   partial unmap   kRelease kRemain kRemain kNote
//   attach          kRemain kRemain ... kNote
//
// The numbers are stored in traces, and the functions below rely on their order.
enum class RowKind : uint8_t { kAllocate, kReallocate, kMove, kRemain, kFree, kRelease, kNote };

constexpr bool begins_block(RowKind kind) { return kind <= RowKind::kRemain; }
constexpr bool ends_block(RowKind kind) { return kind == RowKind::kFree || kind == RowKind::kRelease; }
constexpr bool is_allocation(RowKind kind) { return kind <= RowKind::kReallocate; }
constexpr bool completes_event(RowKind kind) { return kind != RowKind::kRemain && kind != RowKind::kRelease; }

struct Row {
    Block block;  // unless kNote
    Ticks time = 0;
    ThreadId thread{};
    StackId stack{};  // the stack that ended the block, if that was recorded
    RowKind kind{};

    bool operator==(const Row&) const = default;
};

// The sums of one site's blocks up to some row. Arithmetic wraps, so the difference of two is a SiteTotal
// too, even where it is negative.
struct SiteTotal {
    uint64_t live_bytes = 0;
    uint64_t live_blocks = 0;
    uint64_t allocated_bytes = 0;
    uint64_t allocations = 0;

    // `direction` is 1 to apply the row and -1 to undo it.
    void apply(RowKind kind, const Block& block, int direction = 1) {
        const auto sign =
            static_cast<uint64_t>(static_cast<int64_t>(ends_block(kind) ? -direction : direction));
        live_bytes += sign * block.bytes();
        live_blocks += sign * block.count();
        if (is_allocation(kind)) {
            allocated_bytes += sign * block.bytes();
            allocations += sign * block.count();
        }
    }
    SiteTotal& operator+=(const SiteTotal& other) {
        live_bytes += other.live_bytes;
        live_blocks += other.live_blocks;
        allocated_bytes += other.allocated_bytes;
        allocations += other.allocations;
        return *this;
    }
    SiteTotal operator-(const SiteTotal& other) const {
        return {live_bytes - other.live_bytes, live_blocks - other.live_blocks,
                allocated_bytes - other.allocated_bytes, allocations - other.allocations};
    }
    bool operator==(const SiteTotal&) const = default;
};

}  // namespace memreel::inline model
