#pragma once

// The layout of an .mtrace file. Everything is little-endian and packed.
//
//   TableOffsets  record...  strings  stacks  footer  u64 offset of the footer
//
// A record is one event: a RecordHeader, and then the fields that body_of() lists. The string and stack
// tables each have a TableEntry for every item, and then the items' data. MemTrace writes the tables and the
// footer when a recording ends, so after a crash a file has only its records.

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
    uint32_t back_distance = 0;  // the size of the record before, or of TableOffsets for the first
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

// Returns the fields of a record, or none for an unknown code. Before version 3, the records of blocks do not
// name their heap.
std::span<const RecordField> body_of(uint64_t code, bool names_heap = true);
// Returns the size of a record with its header, or 0 for an unknown code.
size_t record_size(uint64_t code, bool names_heap = true);

}  // namespace memreel::memtrace
