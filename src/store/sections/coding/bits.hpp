#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "store/file/bytes.hpp"

namespace memreel::store {

// Bits are moved eight bytes at a time, so a buffer needs this much room after the last byte.
inline constexpr size_t kBitSlack = 8;

// Writes bits from the low end of each byte on.
class BitWriter {
public:
    explicit BitWriter(char* out) : first_(out), next_(out) {}

    // `value` must fit in `width` bits, which is at most 56.
    void put(uint64_t value, unsigned width) {
        pending_ |= value << count_;
        count_ += width;
        std::memcpy(next_, &pending_, sizeof pending_);
        next_ += count_ / 8;
        pending_ >>= count_ & ~7U;
        count_ %= 8;
    }

    // An Exp-Golomb code, of a value below 2^23.
    void put_golomb(uint64_t value) {
        const auto width = static_cast<unsigned>(std::bit_width(++value)) - 1;
        put((value - (uint64_t{1} << width)) << (width + 1) | uint64_t{1} << width, 2 * width + 1);
    }

    size_t position() const { return 8 * static_cast<size_t>(next_ - first_) + count_; }
    std::string_view bytes() const { return {first_, (position() + 7) / 8}; }

private:
    char* first_;
    char* next_;
    uint64_t pending_ = 0;
    unsigned count_ = 0;
};

// Returns the 57 or more bits from a position on.
inline uint64_t bits_at(const char* bytes, size_t position) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + position / 8, sizeof word);
    return word >> position % 8;
}

class BitReader {
public:
    explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

    uint32_t get(unsigned width) {
        const uint64_t bits = bits_at(bytes_.data(), position_);
        skip(width);
        return static_cast<uint32_t>(bits & ((uint64_t{1} << width) - 1));
    }

    uint32_t golomb() {
        const uint64_t bits = bits_at(bytes_.data(), position_);
        const auto width = static_cast<unsigned>(std::countr_zero(bits));
        if (width > 23) ByteReader::malformed();
        skip(2 * width + 1);
        const uint64_t mask = (uint64_t{1} << width) - 1;
        return static_cast<uint32_t>((bits >> (width + 1) & mask) + mask);
    }

    bool done() const { return (position_ + 7) / 8 == bytes_.size(); }

private:
    void skip(unsigned width) {
        position_ += width;
        if (position_ > 8 * bytes_.size()) ByteReader::malformed();
    }

    std::string_view bytes_;
    size_t position_ = 0;
};

}  // namespace memreel::store
