#pragma once

// A column set is a part that holds several columns of 32-bit numbers, each coded by its own statistics.
//
// A column's frequent values each get a *symbol*. Other values share a symbol with those of like magnitude,
// and their low bits are stored raw. Symbols are written in a Huffman code. In a column whose values follow
// patterns, the previous symbol picks a *context*, and each context has a code of its own.
// docs/format-coding.md has the layout.
//
// Numbers of 64 bits are rare, so they pass through narrow() and widen(), which keep them in two further
// columns.

#include <array>
#include <string>
#include <vector>

#include "store/file/bytes.hpp"
#include "store/file/framing.hpp"
#include "store/sections/coding/scratch.hpp"

namespace memreel::store {

inline constexpr size_t kMaxSetColumns = 20;
inline constexpr uint32_t kWideNumber = UINT32_MAX;

// A writer or a reader may be used again, which spares it new buffers.
class ColumnSetWriter {
public:
    // Starts a set. The caller puts no more than `capacity` values in any column.
    void start(size_t columns, size_t capacity);

    void put(size_t column, uint32_t value) { *next_[column]++ = value; }
    // This has no branch, for a condition that the processor could not guess.
    void put_if(bool condition, size_t column, uint32_t value) {
        *next_[column] = value;
        next_[column] += condition ? 1 : 0;
    }
    size_t size() const;  // of all columns together

    // Returns a stand-in for the value. The reader must widen the stand-ins in the same order.
    uint32_t narrow(uint64_t value) {
        return value < kWideNumber ? static_cast<uint32_t>(value) : keep_wide(value);
    }
    void put_wide(size_t column, uint64_t value) { put(column, narrow(value)); }

    // The `patterned` columns get contexts.
    PackedPart pack(std::initializer_list<size_t> patterned);

private:
    [[gnu::cold, gnu::noinline]] uint32_t keep_wide(uint64_t value);

    Scratch<uint32_t> values_;
    size_t columns_ = 0;
    std::array<uint32_t*, kMaxSetColumns> first_{};
    std::array<uint32_t*, kMaxSetColumns> next_{};
    std::vector<uint32_t> high_halves_;
    std::vector<uint32_t> low_halves_;
};

// Throws an Error rather than read past the end of a column.
class ColumnSetReader {
public:
    // Decodes a whole part, which is malformed if it has more than `max_values` in all its columns.
    void unpack(std::string part, size_t columns, size_t max_values);

    size_t remaining(size_t column) const { return static_cast<size_t>(end_[column] - next_[column]); }
    uint32_t get(size_t column) {
        if (next_[column] == end_[column]) ByteReader::malformed();
        return *next_[column]++;
    }
    // Gets a value if the condition holds, and otherwise returns `other`. It has no branch on the condition.
    uint32_t get_if(bool condition, size_t column, uint32_t other) {
        const uint32_t value = *next_[column];
        next_[column] += condition ? 1 : 0;
        if (next_[column] > end_[column]) ByteReader::malformed();
        return other ^ ((value ^ other) & (0 - static_cast<uint32_t>(condition)));
    }

    uint64_t widen(uint32_t value) { return value != kWideNumber ? value : next_wide(); }
    uint64_t get_wide(size_t column) { return widen(get(column)); }

    // Checks that every value has been read.
    void finish() const;

private:
    [[gnu::cold, gnu::noinline]] uint64_t next_wide();

    Scratch<uint32_t> values_;
    size_t columns_ = 0;
    std::array<const uint32_t*, kMaxSetColumns + 2> next_{};
    std::array<const uint32_t*, kMaxSetColumns + 2> end_{};
};

}  // namespace memreel::store
