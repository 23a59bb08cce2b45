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
        : bytes_(std::make_unique_for_overwrite<uint8_t[]>(max_values * kMaxVarintBytes)),
          next_(bytes_.get()) {}

    void put(uint64_t value) { next_ = put_varint(next_, value); }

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

private:
    std::string bytes_;
};

}  // namespace memreel::store
