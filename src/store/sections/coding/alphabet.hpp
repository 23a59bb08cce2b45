#pragma once

// What the writer and the reader of a column set agree on. column_set.hpp gives the overview.

#include <bit>
#include <cstddef>
#include <cstdint>

namespace memreel::store::alphabet {

// A symbol is named by its code. A code below kExactValues stands for that value. Any other is a bucket: the
// values that share their width and their two highest bits.
inline constexpr uint32_t kExactValues = 4096;
inline constexpr uint32_t kLeastBucketed = 4;
inline constexpr uint32_t kBuckets = 60;
inline constexpr uint32_t kCodes = kExactValues + kBuckets;
inline constexpr size_t kMaxSymbols = 256;
inline constexpr size_t kMaxContexts = 64;

constexpr uint32_t bucket_of(uint32_t value) {
    const auto raw_bits = static_cast<uint32_t>(std::bit_width(value | kLeastBucketed)) - 2;
    return kExactValues + 2 * raw_bits - 2 + (value >> raw_bits & 1);
}

// A value is its symbol's `least`, plus a number of `raw_bits` bits.
struct Symbol {
    uint32_t least;
    uint32_t raw_bits;
};

constexpr Symbol symbol_of(uint32_t code) {
    if (code < kExactValues) return {code, 0};
    const uint32_t raw_bits = (code - kExactValues) / 2 + 1;
    return {(2 + code % 2) << raw_bits, raw_bits};
}

// A long column is cut into this many strands, which the reader decodes in turns so that the processor can
// overlap them. The last strand also has what is left over, which in a short column is everything.
inline constexpr size_t kStrands = 4;
constexpr size_t strand_length(size_t values) { return values < 1024 ? 0 : values / kStrands; }

}  // namespace memreel::store::alphabet
