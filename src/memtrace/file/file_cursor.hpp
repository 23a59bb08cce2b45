#pragma once

#include <cstring>

#include "base/error.hpp"
#include "base/file.hpp"

namespace memreel::memtrace {

// Reads a part of a file from front to back, through a buffer.
class FileCursor {
public:
    FileCursor(const File& file, uint64_t begin, uint64_t end)
        : file_(file), position_(begin), end_(std::max(begin, end)) {}

    uint64_t position() const { return position_; }
    uint64_t remaining() const { return end_ - position_; }

    // Returns the next `size` bytes, or fewer at the end. The result is valid until the next call.
    std::string_view peek(size_t size) {
        size = std::min<uint64_t>(size, remaining());
        if (position_ + size > buffered_at_ + buffer_.size()) {
            buffer_ = file_.read_at(position_, std::min<uint64_t>(std::max(size, kBufferBytes), remaining()));
            buffered_at_ = position_;
        }
        return std::string_view(buffer_).substr(position_ - buffered_at_, size);
    }

    void skip(uint64_t size) {
        if (size > remaining()) throw Error("it ends too early");
        position_ += size;
    }

    std::string_view take(size_t size) {
        const std::string_view bytes = peek(size);
        if (bytes.size() != size) throw Error("it ends too early");
        position_ += size;
        return bytes;
    }

    template <class T>
    T read() {
        T value;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

private:
    static constexpr size_t kBufferBytes = 256 << 10;

    const File& file_;
    uint64_t position_;
    uint64_t end_;
    uint64_t buffered_at_ = 0;
    std::string buffer_;
};

}  // namespace memreel::memtrace
