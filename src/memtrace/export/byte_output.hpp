#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace memreel::memtrace {

// Gathers small writes into large ones, and counts their bytes.
class ByteOutput {
public:
    using Write = std::function<void(std::string_view)>;

    explicit ByteOutput(Write write) : write_(std::move(write)) {}

    void put_bytes(std::string_view bytes) {
        buffer_ += bytes;
        if (buffer_.size() >= kBufferBytes) flush();
    }

    // Writes a T as it lies in memory. The caller must name T, so that a change of a variable's type cannot
    // change the format.
    template <class T>
    void put(const std::type_identity_t<T>& value) {
        put_bytes({reinterpret_cast<const char*>(&value), sizeof value});
    }

    void flush() {
        write_(buffer_);
        flushed_ += buffer_.size();
        buffer_.clear();
    }

    uint64_t position() const { return flushed_ + buffer_.size(); }

private:
    static constexpr size_t kBufferBytes = 256 << 10;

    Write write_;
    std::string buffer_;
    uint64_t flushed_ = 0;
};

}  // namespace memreel::memtrace
