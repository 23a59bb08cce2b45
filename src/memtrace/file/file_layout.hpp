#pragma once

// An .mtrace file. Everything is little-endian and packed.
//
//   TableOffsets  record...  strings  stacks  footer  u64 offset of the footer
//
// A record is a RecordHeader and the fields of body_of(). A table is a TableEntry each, then their data.

#include <span>

#include "memtrace/stream/protocol.hpp"

namespace memreel::memtrace {

inline constexpr uint32_t kFooterMagicV0 = 0xfbfae11c;
inline constexpr uint32_t kNewestVersion = 4;
// Stands in for a stack without frames, on which MemTrace's views fail.
inline constexpr uint64_t kNoStackAddress = UINT64_MAX;

struct TableOffsets {
    uint64_t strings = 0;  // both are 0 until the recording has finished
    uint64_t stacks = 0;
};

struct TableEntry {
    uint32_t offset = 0;  // from the start of the table
    uint32_t length = 0;  // in bytes or frames
};

struct [[gnu::packed]] RecordHeader {
    uint32_t code = 0;
    uint32_t back_distance = 0;
    double seconds = 0;
    uint32_t scope_kind = 0;
    uint32_t scope_text = 0;
    uint32_t stack = 0;
};
inline constexpr uint32_t kNoIndex = UINT32_MAX;

struct RecordField {
    uint64_t Event::*member;
    size_t bytes;
};

// Empty if no record has the code. Before V3, the records of blocks do not name their heap.
std::span<const RecordField> body_of(uint64_t code, bool names_heap = true);
// With the header; 0 if no record has the code.
size_t record_size(uint64_t code, bool names_heap = true);

}  // namespace memreel::memtrace
