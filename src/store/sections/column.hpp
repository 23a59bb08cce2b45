#pragma once

#include <memory>
#include <string>

#include "store/file/bytes.hpp"

namespace memreel::store {

// A column being written. Room for the worst case is reserved up front and touched only as it
// fills, so that the hot path has no bounds checks.
class Column {
public:
    explicit Column(size_t max_values)
        : bytes_(std::make_unique_for_overwrite<uint8_t[]>(max_values * (kMaxVarintBytes + 1) + 1)),
          next_(bytes_.get()) {}

    void put_byte(uint8_t byte) { *next_++ = byte; }
    void put(uint64_t value) { next_ = put_varint(next_, value); }

    // Writes the signed difference of two addresses. Blocks are aligned, so the low bits are nearly always
    // zero, and leaving them out saves bytes:
    //
    //   a multiple of 16   zigzag(distance / 16) * 2
    //   a multiple of 4    zigzag(distance / 4) * 2 + 1
    //   any other          1, and then zigzag(distance)
    //
    // The 1 is free to use as an escape: in the second form it would mean 0, which has the first form.
    void put_distance(uint64_t distance) {
        if (distance % 16 == 0) [[likely]] {
            return put(zigzag(static_cast<uint64_t>(static_cast<int64_t>(distance) >> 4)) << 1);
        }
        if (distance % 4 == 0)
            return put(zigzag(static_cast<uint64_t>(static_cast<int64_t>(distance) >> 2)) << 1 | 1);
        put_byte(1);
        put(zigzag(distance));
    }

    std::string take() {
        const uint8_t* end = std::exchange(next_, bytes_.get());
        return {reinterpret_cast<const char*>(next_), static_cast<size_t>(end - next_)};
    }

private:
    std::unique_ptr<uint8_t[]> bytes_;
    uint8_t* next_;
};

// A column being read.
class ColumnReader : public ByteReader {
public:
    explicit ColumnReader(std::string bytes) : bytes_(std::move(bytes)) {
        static_cast<ByteReader&>(*this) = ByteReader(bytes_);
    }
    ColumnReader(const ColumnReader&) = delete;
    ColumnReader& operator=(const ColumnReader&) = delete;

    uint64_t distance() {
        const uint64_t value = varint();
        if (value % 2 == 0) return unzigzag(value >> 1) << 4;
        return value == 1 ? unzigzag(varint()) : unzigzag(value >> 1) << 2;
    }

private:
    std::string bytes_;
};

}  // namespace memreel::store
